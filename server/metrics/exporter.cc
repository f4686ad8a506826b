#include "server/metrics/exporter.h"

#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>
#include <exception>
#include <fstream>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/version.h"

namespace primd::metrics {
namespace {

using engine::Engine;
using prometheus::MetricFamily;
using tenants::Tenant;
using Labels = std::vector<prometheus::ClientMetric::Label>;

// A name that ends in _total is a counter's, and any other a gauge's.
MetricFamily Family(const std::string& name, const char* help) {
  using Type = prometheus::MetricType;
  return {name, help, name.ends_with("_total") ? Type::Counter : Type::Gauge, {}};
}

void AddSample(MetricFamily& family, auto value, Labels labels) {
  prometheus::ClientMetric& metric = family.metric.emplace_back();
  metric.label = std::move(labels);
  metric.gauge.value = metric.counter.value = static_cast<double>(value);
}

MetricFamily Single(const char* name, const char* help, auto value, Labels labels = {}) {
  MetricFamily family = Family(name, help);
  AddSample(family, value, std::move(labels));
  return family;
}

uint64_t ProcessResidentBytes() {
  uint64_t virtual_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

// For gRPC [::] is every address. For the HTTP server it leaves out IPv4, and +PORT means both.
std::string ListeningPort(const std::string& address) {
  return absl::StrReplaceAll(address, {{"[::]:", "+"}});
}

class Gauges final : public prometheus::Collectable {
 public:
  explicit Gauges(const Sources& sources)
      : fleet_(sources.fleet),
        regions_(sources.regions),
        guard_(sources.guard),
        keeper_(sources.keeper),
        streams_(sources.streams) {}

  std::vector<MetricFamily> Collect() const override {
    std::vector<MetricFamily> families;
    for (const auto& group : {OfQueue(), OfMemory(), OfTenants(), OfState(), OfProcess()})
      families.insert(families.end(), group.begin(), group.end());
    return families;
  }

 private:
  std::vector<MetricFamily> OfQueue() const {
    const engine::Admission& queue = fleet_.admission();
    return {
        Single("primd_queued_requests", "Requests admitted and not yet answered.",
               queue.requests().used()),
        Single("primd_queued_bytes", "Host memory reserved for those requests and their responses.",
               queue.bytes().used()),
        Single("primd_streams", "Open streams, by gRPC and by the local path.", streams_.used()),
        Single("primd_streams_limit", "How many may be open.", streams_.limit()),
        ByDevice("primd_queue_depth", "Requests that wait for their arrays or for a lane.",
                 &Engine::waiting),
        ByDevice("primd_device_healthy", "1 until a device fails, then 0.",
                 [](const Engine& each) { return each.health().ok() ? 1 : 0; }),
    };
  }

  std::vector<MetricFamily> OfMemory() const {
    return {
        ByDevice("primd_device_memory_bytes", "The size of a device's memory.",
                 [](const Engine& each) { return each.device().info().memory_bytes; }),
        ByDevice("primd_device_memory_used_bytes", "GPU memory in use, by any process.",
                 [](const Engine& each) { return each.device().memory_use().device_bytes; }),
        ByDevice("primd_pinned_memory_bytes", "Host memory pinned for a device's lanes.",
                 [](const Engine& each) { return each.device().memory_use().pinned_bytes; }),
        ByDevice("primd_resident_arrays", "Arrays and temporary results on a device.",
                 [](const Engine& each) { return each.heap().blocks().used(); }),
        ByDevice("primd_resident_bytes", "The memory that they take.",
                 [](const Engine& each) { return each.heap().bytes().used(); }),
        ByDevice("primd_resident_quota_bytes", "The memory that they may take.",
                 [](const Engine& each) { return each.heap().bytes().limit(); }),
        Single("primd_shared_regions", "Regions of shared memory.", regions_.regions().used()),
        Single("primd_shared_bytes", "Their size.", regions_.bytes().used()),
        Single("primd_shared_quota_bytes", "The size that they may have.",
               regions_.bytes().limit()),
        Single("primd_slots", "Slots that clients on this node have.", regions_.slots().used()),
        Single("primd_slots_limit", "How many they may have.", regions_.slots().limit()),
    };
  }

  std::vector<MetricFamily> OfTenants() const {
    const engine::Admission& queue = fleet_.admission();
    return {
        ByTenant("primd_tenant_queued_requests", "A tenant's part of primd_queued_requests.",
                 queue.requests()),
        ByTenant("primd_tenant_queued_bytes", "A tenant's part of primd_queued_bytes.",
                 queue.bytes()),
        ByTenant("primd_tenant_shared_bytes", "A tenant's part of primd_shared_bytes.",
                 regions_.bytes()),
        ByTenantAndDevice("primd_tenant_resident_bytes", "A tenant's part of primd_resident_bytes.",
                          [](const Engine& each, const Tenant& tenant) {
                            return each.heap().bytes().UsedBy(tenant);
                          }),
        ByTenantAndDevice(
            "primd_tenant_served_bytes_total",
            "Bytes of a tenant's work that lanes have taken, by which they are shared.",
            &Engine::BytesServed),
    };
  }

  std::vector<MetricFamily> OfState() const {
    const state::Keeper::Report report = keeper_.report();
    MetricFamily names = Family("primd_named_arrays", "Named arrays, by whether they are saved.");
    for (size_t state = 0; state < report.names.size(); ++state)
      AddSample(names, report.names[state], {{"state", state::kSaveStateNames[state]}});
    if (!keeper_.saves()) return {names};
    return {
        names,
        Single("primd_state_bytes", "The size of all checkpoints.", report.file_bytes),
        Single("primd_state_room_bytes", "What new checkpoints may still take.", report.room_bytes),
        Single("primd_state_unsaved_bytes", "What a graceful stop would have to write.",
               report.unsaved_bytes),
        Single("primd_state_unsaved_seconds", "The age of the oldest change that is not saved.",
               report.unsaved_seconds),
        Single("primd_state_written_bytes_total", "Bytes of checkpoints written.",
               report.written_bytes),
        Single("primd_state_write_seconds_total", "Time spent on writing them.",
               report.write_seconds),
        Single("primd_state_failures_total", "Tries to save an array that failed.",
               report.failures),
        Single("primd_state_load_seconds", "How long loading took at the start.",
               report.load_seconds),
    };
  }

  std::vector<MetricFamily> OfProcess() const {
    std::vector<MetricFamily> families = {
        Single("primd_unauthenticated_total", "Calls refused for their credentials.",
               guard_.refusals()),
        Single("primd_credentials_current",
               "0 while a changed token or certificate file is refused, else 1.",
               guard_.up_to_date()),
        Single("primd_build_info", "Always 1; the labels name the build.", 1,
               {{"version", Version()}, {"commit", Commit()}}),
        Single("process_resident_memory_bytes", "Resident memory of the process.",
               ProcessResidentBytes()),
        Single("process_cpu_seconds_total", "User and system CPU time of the process.",
               static_cast<double>(std::clock()) / CLOCKS_PER_SEC),
    };
    if (const auto certificates = guard_.certificates()) {
      families.push_back(Single("primd_certificate_expiry_timestamp_seconds",
                                "When the server's certificate expires.", certificates->expiry));
    }
    return families;
  }

  MetricFamily ByDevice(const char* name, const char* help,
                        const std::function<uint64_t(const Engine&)>& read) const {
    MetricFamily family = Family(name, help);
    for (const auto& engine : fleet_.engines())
      AddSample(family, read(*engine), {{"device", engine->id()}});
    return family;
  }

  MetricFamily ByTenant(const char* name, const char* help, const tenants::Pool& pool) const {
    MetricFamily family = Family(name, help);
    for (const Tenant* tenant : guard_.roster().All())
      AddSample(family, pool.UsedBy(*tenant), {{"tenant", tenant->name}});
    return family;
  }

  MetricFamily ByTenantAndDevice(
      const char* name, const char* help,
      const std::function<uint64_t(const Engine&, const Tenant&)>& read) const {
    MetricFamily family = Family(name, help);
    for (const Tenant* tenant : guard_.roster().All()) {
      for (const auto& engine : fleet_.engines())
        AddSample(family, read(*engine, *tenant),
                  {{"device", engine->id()}, {"tenant", tenant->name}});
    }
    return family;
  }

  const engine::Fleet& fleet_;
  const arrays::RegionTable& regions_;
  const guard::Guard& guard_;
  const state::Keeper& keeper_;
  const tenants::Pool& streams_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Exporter>> Exporter::Start(const std::string& address,
                                                          const Metrics& metrics,
                                                          const Sources& sources) {
  try {
    return std::unique_ptr<Exporter>(new Exporter(address, metrics, sources));
  } catch (const std::exception&) {  // Its text only guesses at the same causes.
    return absl::UnavailableError(absl::StrCat("cannot serve metrics on ", address,
                                               ": the port is taken, or the address is not local"));
  }
}

Exporter::Exporter(const std::string& address, const Metrics& metrics, const Sources& sources)
    : gauges_(std::make_shared<Gauges>(sources)),
      exposer_(std::make_unique<prometheus::Exposer>(ListeningPort(address))) {
  exposer_->RegisterCollectable(metrics.registry());
  exposer_->RegisterCollectable(gauges_);
}

Exporter::~Exporter() = default;

int Exporter::port() const { return exposer_->GetListeningPorts().front(); }

}  // namespace primd::metrics
