#include "server/metrics/exporter.h"

#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>
#include <exception>
#include <fstream>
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
  explicit Gauges(const engine::Engine& engine) : engine_(engine) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    const engine::DeviceInfo& info = engine_.device().info();
    const engine::MemoryUse memory = engine_.device().memory_use();
    const engine::Load load = engine_.load();
    const Labels device = {{"device", info.id}};
    return {
        Gauge("primd_queue_depth", "Requests that wait for a lane.", engine_.waiting(), device),
        Gauge("primd_queued_requests", "Requests admitted and not yet answered.", load.requests),
        Gauge("primd_queued_bytes", "Host memory reserved for those requests and their responses.",
              load.bytes),
        Gauge("primd_device_memory_bytes", "The size of a device's memory.", info.memory_bytes,
              device),
        Gauge("primd_device_memory_used_bytes", "GPU memory in use, by any process.",
              memory.device_bytes, device),
        Gauge("primd_pinned_memory_bytes", "Host memory pinned for a device's lanes.",
              memory.pinned_bytes, device),
        Gauge("primd_device_healthy", "1 until a device fails, then 0.",
              engine_.health().ok() ? 1 : 0, device),
        Gauge("primd_build_info", "Always 1; the labels name the build.", 1,
              {{"version", Version()}, {"commit", Commit()}}),
        Gauge("process_resident_memory_bytes", "Resident memory of the process.",
              ProcessResidentBytes()),
        ProcessCpuSeconds(),
    };
  }

 private:
  const engine::Engine& engine_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Exporter>> Exporter::Start(const std::string& address,
                                                          const Metrics& metrics,
                                                          const engine::Engine& engine) {
  try {
    return std::unique_ptr<Exporter>(new Exporter(address, metrics, engine));
  } catch (const std::exception&) {  // Its text only guesses at the same causes.
    return absl::UnavailableError(absl::StrCat("cannot serve metrics on ", address,
                                               ": the port is taken, or the address is not local"));
  }
}

Exporter::Exporter(const std::string& address, const Metrics& metrics, const engine::Engine& engine)
    : gauges_(std::make_shared<Gauges>(engine)),
      exposer_(std::make_unique<prometheus::Exposer>(address)) {
  exposer_->RegisterCollectable(metrics.registry());
  exposer_->RegisterCollectable(gauges_);
}

Exporter::~Exporter() = default;

int Exporter::port() const { return exposer_->GetListeningPorts().front(); }

}  // namespace primd::metrics
