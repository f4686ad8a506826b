#include "server/metrics/metrics.h"

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace primd::metrics {
namespace {

using Buckets = prometheus::Histogram::BucketBoundaries;

constexpr std::array kDurationBounds = {1e-5,   2.5e-5, 5e-5, 1e-4,  2.5e-4, 5e-4, 1e-3,
                                        2.5e-3, 5e-3,   0.01, 0.025, 0.05,   0.1,  0.25,
                                        0.5,    1.0,    2.5,  5.0,   10.0};

// To observe many durations at once touches every bucket, which costs as much as so many singly.
constexpr size_t kLeastObservedTogether = 6;

Buckets DurationBuckets() { return {kDurationBounds.begin(), kDurationBounds.end()}; }

template <typename Duration>
void ObserveAll(prometheus::Histogram& histogram, std::span<const RequestSeries::Success> successes,
                Duration duration_of) {
  std::vector<double> counts(kDurationBounds.size() + 1);
  double sum = 0;
  for (const RequestSeries::Success& success : successes) {
    const double seconds = duration_of(success).count();
    ++counts[std::ranges::lower_bound(kDurationBounds, seconds) - kDurationBounds.begin()];
    sum += seconds;
  }
  histogram.ObserveMultiple(counts, sum);
}

Buckets BatchSizeBuckets() { return {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096}; }

}  // namespace

void RequestSeries::RecordSuccess(engine::Seconds duration,
                                  const engine::Execution* execution) const {
  succeeded_->Increment();
  duration_->Observe(duration.count());
  if (execution == nullptr) return;
  stages_[kQueue]->Observe(execution->queue_time.count());
  stages_[kTransferIn]->Observe(execution->stages.transfer_in.count());
  stages_[kKernel]->Observe(execution->stages.kernel.count());
  stages_[kTransferOut]->Observe(execution->stages.transfer_out.count());
}

void RequestSeries::RecordSuccesses(std::span<const Success> successes) const {
  if (successes.size() < kLeastObservedTogether) {
    for (const Success& one : successes) RecordSuccess(one.duration, &one.execution);
    return;
  }
  succeeded_->Increment(static_cast<double>(successes.size()));
  const auto observe = [&](prometheus::Histogram* histogram, auto duration_of) {
    ObserveAll(*histogram, successes, duration_of);
  };
  observe(duration_, [](const Success& one) { return one.duration; });
  observe(stages_[kQueue], [](const Success& one) { return one.execution.queue_time; });
  observe(stages_[kTransferIn],
          [](const Success& one) { return one.execution.stages.transfer_in; });
  observe(stages_[kKernel], [](const Success& one) { return one.execution.stages.kernel; });
  observe(stages_[kTransferOut],
          [](const Success& one) { return one.execution.stages.transfer_out; });
}

void RequestSeries::RecordFailure(engine::Seconds duration, const absl::Status& status,
                                  const tenants::Tenant* tenant) const {
  requests_->Add({{"operation", operation_}, {"code", absl::StatusCodeToString(status.code())}})
      .Increment();
  duration_->Observe(duration.count());
  if (tenant != nullptr && absl::IsResourceExhausted(status))
    refusals_->Add({{"tenant", tenant->name}, {"reason", errors::ReasonOf(status)}}).Increment();
}

Metrics::Metrics(const std::vector<std::string>& devices, size_t lanes, SlowRequests::Options slow)
    : slow_requests_(std::move(slow)) {
  for (const std::string& device : devices) devices_.push_back(ForDevice(device, lanes));
}

RequestSeries Metrics::ForRequests(const std::string& operation, bool has_stages) {
  RequestSeries series;
  series.operation_ = operation;
  series.requests_ = &Counters("primd_requests_total", "Requests answered, by gRPC status code.");
  series.refusals_ = &Counters("primd_tenant_refusals_total",
                               "Requests of a tenant that met a limit, a quota or a full queue.");
  series.succeeded_ = &series.requests_->Add({{"operation", operation}, {"code", "OK"}});
  series.slow_ =
      &Counters("primd_slow_requests_total", "Requests over --slow-request-seconds.").Add({});
  series.local_ =
      &Counters("primd_local_requests_total", "Requests answered by the local path.").Add({});
  series.slow_requests_ = &slow_requests_;
  auto& duration =
      Histograms("primd_request_duration_seconds", "Time from a request's arrival to its answer.");
  series.duration_ = &duration.Add({{"operation", operation}}, DurationBuckets());
  if (!has_stages) return series;

  auto& stages = Histograms("primd_request_stage_duration_seconds",
                            "Time that a successful request, with its batches, spent in a stage.");
  const auto stage = [&](const char* name) {
    return &stages.Add({{"operation", operation}, {"stage", name}}, DurationBuckets());
  };
  series.stages_ = {stage("queue"), stage("transfer_in"), stage("kernel"), stage("transfer_out")};
  return series;
}

Metrics::DeviceSeries Metrics::ForDevice(const std::string& device, size_t lanes) {
  DeviceSeries series;
  auto& batches = Counters("primd_batches_total", "Batches run.");
  auto& batch_size = Histograms("primd_batch_size", "Requests fused into one batch.");
  auto& bytes = Counters("primd_kernel_bytes_total", "Bytes that kernels had to read and write.");
  auto& seconds = Counters("primd_kernel_seconds_total", "Time spent in kernels.");
  for (const char* kernel : plan::kKernelNames) {
    const prometheus::Labels labels = {{"operation", kernel}, {"device", device}};
    series.kernels.push_back({&batches.Add(labels), &batch_size.Add(labels, BatchSizeBuckets()),
                              &bytes.Add(labels), &seconds.Add(labels)});
  }
  auto& busy = Counters("primd_lane_busy_seconds_total", "Time that a lane spent running batches.");
  for (size_t lane = 0; lane < lanes; ++lane) {
    series.lane_busy.push_back(&busy.Add({{"device", device}, {"lane", std::to_string(lane)}}));
  }
  auto& transfers =
      Counters("primd_transfer_bytes_total", "Bytes moved in to and out of a device.");
  series.bytes_in = &transfers.Add({{"device", device}, {"direction", "in"}});
  series.bytes_out = &transfers.Add({{"device", device}, {"direction", "out"}});
  return series;
}

prometheus::Family<prometheus::Counter>& Metrics::Counters(const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(*registry_);
}

prometheus::Family<prometheus::Histogram>& Metrics::Histograms(const char* name, const char* help) {
  return prometheus::BuildHistogram().Name(name).Help(help).Register(*registry_);
}

void Metrics::RecordBatch(const engine::BatchReport& batch) {
  uint64_t in = 0;
  uint64_t out = 0;
  std::array<uint64_t, plan::kKernelNames.size()> moved{};
  for (const plan::LaunchList* list : batch.lists) {
    for (const plan::Launch& launch : *list) {
      moved[launch.spec.index()] += launch.MovedBytes();
      launch.ForEachOnHost([&](size_t, const kernels::BufferUse& use) {
        if (use.access != kernels::Access::kWrite) in += use.bytes;
        if (use.access != kernels::Access::kRead) out += use.bytes;
      });
    }
  }
  const DeviceSeries& device = devices_[batch.device];
  device.bytes_in->Increment(static_cast<double>(in));
  device.bytes_out->Increment(static_cast<double>(out));
  device.lane_busy[batch.lane]->Increment(batch.run_time.count());

  // A batch of several kernels counts under the one that moves the most.
  const KernelSeries& kernel = device.kernels[std::ranges::max_element(moved) - moved.begin()];
  kernel.batches->Increment();
  kernel.batch_size->Observe(static_cast<double>(batch.lists.size()));
  kernel.bytes->Increment(static_cast<double>(std::reduce(moved.begin(), moved.end())));
  kernel.seconds->Increment(batch.stages.kernel.count());
}

}  // namespace primd::metrics
