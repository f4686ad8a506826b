#pragma once

#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/engine/engine.h"
#include "server/plan/plan.h"

namespace primd::metrics {

// The counters and histograms of one device's requests and batches. Thread-safe.
//
// Series are looked up once, here, so that recording a success takes no lock on a family. Each
// `operation` is an index into plan::kOperationNames.
class Metrics {
 public:
  Metrics(const std::string& device, size_t lanes);

  void RecordSuccess(size_t operation, engine::Seconds duration,
                     const engine::Execution& execution);
  void RecordFailure(size_t operation, engine::Seconds duration, const absl::Status& status);
  void RecordBatch(const engine::BatchReport& batch);

  std::shared_ptr<prometheus::Registry> registry() const { return registry_; }

 private:
  enum Stage : uint8_t { kQueue, kTransferIn, kKernel, kTransferOut, kStageCount };

  struct OperationSeries {
    prometheus::Counter* succeeded;
    prometheus::Histogram* duration;
    std::array<prometheus::Histogram*, kStageCount> stages;
    prometheus::Counter* batches;
    prometheus::Histogram* batch_size;
    prometheus::Counter* kernel_bytes;
    prometheus::Counter* kernel_seconds;
  };

  prometheus::Family<prometheus::Counter>& Counters(const char* name, const char* help);
  prometheus::Family<prometheus::Histogram>& Histograms(const char* name, const char* help);

  const std::shared_ptr<prometheus::Registry> registry_ = std::make_shared<prometheus::Registry>();
  prometheus::Family<prometheus::Counter>& requests_;
  std::vector<OperationSeries> operations_;
  std::vector<prometheus::Counter*> lane_busy_;
  prometheus::Counter* bytes_in_;
  prometheus::Counter* bytes_out_;
};

}  // namespace primd::metrics
