#pragma once

#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/engine/engine.h"
#include "server/metrics/slow_requests.h"
#include "server/plan/plan.h"

namespace primd::metrics {

// The series of one kind of request. They are looked up once, so that recording a success takes no
// lock on a family. Thread-safe.
class RequestSeries {
 public:
  struct Success {
    engine::Seconds duration;
    engine::Execution execution;
  };

  // With an execution, if it went through an engine.
  void RecordSuccess(engine::Seconds duration, const engine::Execution* execution = nullptr) const;
  // The same for many, but it takes each histogram's lock once.
  void RecordSuccesses(std::span<const Success> successes) const;
  void RecordFailure(engine::Seconds duration, const absl::Status& status,
                     const tenants::Tenant* tenant) const;  // Null if it is not known.
  // For every request, besides one of those.
  void NoteIfSlow(const Trace& trace) const {
    if (!slow_requests_->IsSlow(trace.duration)) return;
    slow_->Increment();
    slow_requests_->Log(operation_, trace);
  }
  void RecordLocal(size_t requests) const { local_->Increment(static_cast<double>(requests)); }

 private:
  friend class Metrics;
  enum Stage : uint8_t { kQueue, kTransferIn, kKernel, kTransferOut, kStageCount };

  std::string operation_;
  prometheus::Family<prometheus::Counter>* requests_ = nullptr;
  prometheus::Family<prometheus::Counter>* refusals_ = nullptr;
  prometheus::Counter* succeeded_ = nullptr;
  prometheus::Counter* slow_ = nullptr;
  prometheus::Counter* local_ = nullptr;
  SlowRequests* slow_requests_ = nullptr;
  prometheus::Histogram* duration_ = nullptr;
  std::array<prometheus::Histogram*, kStageCount> stages_{};
};

// The server's counters and histograms. Thread-safe.
class Metrics {
 public:
  Metrics(const std::vector<std::string>& devices, size_t lanes, SlowRequests::Options slow = {});

  // Valid for as long as the metrics are. Only requests that go through an engine have stages.
  RequestSeries ForRequests(const std::string& operation, bool has_stages);
  void RecordBatch(const engine::BatchReport& batch);

  std::shared_ptr<prometheus::Registry> registry() const { return registry_; }

 private:
  struct KernelSeries {
    prometheus::Counter* batches;
    prometheus::Histogram* batch_size;
    prometheus::Counter* bytes;
    prometheus::Counter* seconds;
  };
  struct DeviceSeries {
    std::vector<KernelSeries> kernels;  // By the index in plan::Spec.
    std::vector<prometheus::Counter*> lane_busy;
    prometheus::Counter* bytes_in = nullptr;
    prometheus::Counter* bytes_out = nullptr;
  };

  DeviceSeries ForDevice(const std::string& device, size_t lanes);
  // Each registers the family, or finds it if that was done before.
  prometheus::Family<prometheus::Counter>& Counters(const char* name, const char* help);
  prometheus::Family<prometheus::Histogram>& Histograms(const char* name, const char* help);

  const std::shared_ptr<prometheus::Registry> registry_ = std::make_shared<prometheus::Registry>();
  std::vector<DeviceSeries> devices_;
  SlowRequests slow_requests_;
};

}  // namespace primd::metrics
