#include "server/metrics/exporter.h"

#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>
#include <exception>
#include <fstream>
#include <functional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/version.h"

namespace primd::metrics {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

prometheus::MetricFamily Gauge(const char* name, const char* help, uint64_t value,
                               Labels labels = {}) {
  prometheus::ClientMetric metric;
  metric.label = std::move(labels);
  metric.gauge.value = static_cast<double>(value);
  return {name, help, prometheus::MetricType::Gauge, {metric}};
}

prometheus::MetricFamily ProcessCpuSeconds() {
  prometheus::ClientMetric metric;
  metric.counter.value = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  return {"process_cpu_seconds_total",
          "User and system CPU time of the process.",
          prometheus::MetricType::Counter,
          {metric}};
}

uint64_t ProcessResidentBytes() {
  uint64_t virtual_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

class Gauges final : public prometheus::Collectable {
 public:
  Gauges(const engine::Fleet& fleet, const arrays::RegionTable& regions)
      : fleet_(fleet), regions_(regions) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    using engine::Engine;
    const engine::Load load = fleet_.admission().load();
    return {
        Gauge("primd_queued_requests", "Requests admitted and not yet answered.", load.requests),
        Gauge("primd_queued_bytes", "Host memory reserved for those requests and their responses.",
              load.bytes),
        ByDevice("primd_queue_depth", "Requests that wait for their arrays or for a lane.",
                 &Engine::waiting),
        ByDevice("primd_device_memory_bytes", "The size of a device's memory.",
                 [](const Engine& each) { return each.device().info().memory_bytes; }),
        ByDevice("primd_device_memory_used_bytes", "GPU memory in use, by any process.",
                 [](const Engine& each) { return each.device().memory_use().device_bytes; }),
        ByDevice("primd_pinned_memory_bytes", "Host memory pinned for a device's lanes.",
                 [](const Engine& each) { return each.device().memory_use().pinned_bytes; }),
        ByDevice("primd_resident_arrays", "Arrays and temporary results on a device.",
                 [](const Engine& each) { return each.heap().used().blocks; }),
        ByDevice("primd_resident_bytes", "The memory that they take.",
                 [](const Engine& each) { return each.heap().used().bytes; }),
        ByDevice("primd_resident_quota_bytes", "The memory that they may take.",
                 [](const Engine& each) { return each.heap().quota().bytes; }),
        Gauge("primd_shared_regions", "Regions of shared memory.", regions_.used().regions),
        Gauge("primd_shared_bytes", "Their size.", regions_.used().bytes),
        Gauge("primd_shared_quota_bytes", "The size that they may have.", regions_.quota().bytes),
        ByDevice("primd_device_healthy", "1 until a device fails, then 0.",
                 [](const Engine& each) { return each.health().ok() ? 1 : 0; }),
        Gauge("primd_build_info", "Always 1; the labels name the build.", 1,
              {{"version", Version()}, {"commit", Commit()}}),
        Gauge("process_resident_memory_bytes", "Resident memory of the process.",
              ProcessResidentBytes()),
        ProcessCpuSeconds(),
    };
  }

 private:
  prometheus::MetricFamily ByDevice(
      const char* name, const char* help,
      const std::function<uint64_t(const engine::Engine&)>& read) const {
    prometheus::MetricFamily family{name, help, prometheus::MetricType::Gauge, {}};
    for (const auto& engine : fleet_.engines()) {
      family.metric.push_back(
          Gauge(name, help, read(*engine), {{"device", engine->id()}}).metric[0]);
    }
    return family;
  }

  const engine::Fleet& fleet_;
  const arrays::RegionTable& regions_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Exporter>> Exporter::Start(const std::string& address,
                                                          const Metrics& metrics,
                                                          const engine::Fleet& fleet,
                                                          const arrays::RegionTable& regions) {
  try {
    return std::unique_ptr<Exporter>(new Exporter(address, metrics, fleet, regions));
  } catch (const std::exception&) {  // Its text only guesses at the same causes.
    return absl::UnavailableError(absl::StrCat("cannot serve metrics on ", address,
                                               ": the port is taken, or the address is not local"));
  }
}

Exporter::Exporter(const std::string& address, const Metrics& metrics, const engine::Fleet& fleet,
                   const arrays::RegionTable& regions)
    : gauges_(std::make_shared<Gauges>(fleet, regions)),
      exposer_(std::make_unique<prometheus::Exposer>(address)) {
  exposer_->RegisterCollectable(metrics.registry());
  exposer_->RegisterCollectable(gauges_);
}

Exporter::~Exporter() = default;

int Exporter::port() const { return exposer_->GetListeningPorts().front(); }

}  // namespace primd::metrics
