#include "server/metrics/metrics.h"

#include <cstdint>

namespace primd::metrics {
namespace {

using Buckets = prometheus::Histogram::BucketBoundaries;

Buckets DurationBuckets() {
  return {1e-5,  2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01,
          0.025, 0.05,   0.1,  0.25, 0.5,    1,    2.5,  5,      10};
}

Buckets BatchSizeBuckets() { return {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096}; }

}  // namespace

Metrics::Metrics(const std::string& device, size_t lanes)
    : requests_(Counters("primd_requests_total", "Requests answered, by gRPC status code.")) {
  auto& duration =
      Histograms("primd_request_duration_seconds", "Time from a request's arrival to its answer.");
  auto& stages = Histograms("primd_request_stage_duration_seconds",
                            "Time that a successful request, with its batch, spent in a stage.");
  auto& batches = Counters("primd_batches_total", "Batches run.");
  auto& batch_size = Histograms("primd_batch_size", "Requests fused into one batch.");
  auto& kernel_bytes =
      Counters("primd_kernel_bytes_total", "Bytes that kernels had to read and write.");
  auto& kernel_seconds = Counters("primd_kernel_seconds_total", "Time spent in kernels.");
  for (const char* operation : plan::kOperationNames) {
    const auto stage = [&](const char* name) {
      return &stages.Add({{"operation", operation}, {"stage", name}}, DurationBuckets());
    };
    const prometheus::Labels on_device = {{"operation", operation}, {"device", device}};
    operations_.push_back(
        {.succeeded = &requests_.Add({{"operation", operation}, {"code", "OK"}}),
         .duration = &duration.Add({{"operation", operation}}, DurationBuckets()),
         .stages = {stage("queue"), stage("transfer_in"), stage("kernel"), stage("transfer_out")},
         .batches = &batches.Add(on_device),
         .batch_size = &batch_size.Add(on_device, BatchSizeBuckets()),
         .kernel_bytes = &kernel_bytes.Add(on_device),
         .kernel_seconds = &kernel_seconds.Add(on_device)});
  }

  auto& busy = Counters("primd_lane_busy_seconds_total", "Time that a lane spent running batches.");
  for (size_t lane = 0; lane < lanes; ++lane) {
    lane_busy_.push_back(&busy.Add({{"device", device}, {"lane", std::to_string(lane)}}));
  }
  auto& bytes = Counters("primd_transfer_bytes_total", "Bytes moved in to and out of a device.");
  bytes_in_ = &bytes.Add({{"device", device}, {"direction", "in"}});
  bytes_out_ = &bytes.Add({{"device", device}, {"direction", "out"}});
}

prometheus::Family<prometheus::Counter>& Metrics::Counters(const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(*registry_);
}

prometheus::Family<prometheus::Histogram>& Metrics::Histograms(const char* name, const char* help) {
  return prometheus::BuildHistogram().Name(name).Help(help).Register(*registry_);
}

void Metrics::RecordSuccess(size_t operation, engine::Seconds duration,
                            const engine::Execution& execution) {
  const OperationSeries& series = operations_[operation];
  series.succeeded->Increment();
  series.duration->Observe(duration.count());
  series.stages[kQueue]->Observe(execution.queue_time.count());
  series.stages[kTransferIn]->Observe(execution.stages.transfer_in.count());
  series.stages[kKernel]->Observe(execution.stages.kernel.count());
  series.stages[kTransferOut]->Observe(execution.stages.transfer_out.count());
}

void Metrics::RecordFailure(size_t operation, engine::Seconds duration,
                            const absl::Status& status) {
  requests_
      .Add({{"operation", plan::kOperationNames[operation]},
            {"code", absl::StatusCodeToString(status.code())}})
      .Increment();
  operations_[operation].duration->Observe(duration.count());
}

void Metrics::RecordBatch(const engine::BatchReport& batch) {
  uint64_t in = 0;
  uint64_t out = 0;
  uint64_t moved = 0;
  for (const engine::Task& task : batch.tasks) {
    moved += task.step->MovedBytes();
    for (const auto [access, bytes] : task.step->Buffers()) {
      if (access != kernels::Access::kWrite) in += bytes;
      if (access != kernels::Access::kRead) out += bytes;
    }
  }
  bytes_in_->Increment(static_cast<double>(in));
  bytes_out_->Increment(static_cast<double>(out));
  lane_busy_[batch.lane]->Increment(batch.run_time.count());

  const OperationSeries& series = operations_[batch.tasks.front().step->spec.index()];
  series.batches->Increment();
  series.batch_size->Observe(static_cast<double>(batch.tasks.size()));
  series.kernel_bytes->Increment(static_cast<double>(moved));
  series.kernel_seconds->Increment(batch.stages.kernel.count());
}

}  // namespace primd::metrics
