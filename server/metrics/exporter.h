#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/arrays/shared_region.h"
#include "server/engine/fleet.h"
#include "server/guard/guard.h"
#include "server/metrics/metrics.h"
#include "server/state/keeper.h"

namespace prometheus {
class Exposer;
}

namespace primd::metrics {

// What a scrape reads. It must outlive the exporter.
struct Sources {
  const engine::Fleet& fleet;
  const arrays::RegionTable& regions;
  const guard::Guard& guard;
  const state::Keeper& keeper;
  const tenants::Pool& streams;
};

// Serves /metrics over HTTP: what Metrics has counted, and gauges that are read at each scrape.
class Exporter {
 public:
  // `address` is HOST:PORT, where port 0 means any.
  static absl::StatusOr<std::unique_ptr<Exporter>> Start(const std::string& address,
                                                         const Metrics& metrics,
                                                         const Sources& sources);
  ~Exporter();

  int port() const;

 private:
  Exporter(const std::string& address, const Metrics& metrics, const Sources& sources);

  const std::shared_ptr<prometheus::Collectable> gauges_;
  const std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace primd::metrics
