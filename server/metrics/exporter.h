#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/arrays/shared_region.h"
#include "server/engine/fleet.h"
#include "server/metrics/metrics.h"

namespace prometheus {
class Exposer;
}

namespace primd::metrics {

// Serves /metrics over HTTP: what Metrics has counted, and gauges that are read at each scrape.
class Exporter {
 public:
  // `address` is HOST:PORT, where port 0 means any. The fleet and the regions must outlive it.
  static absl::StatusOr<std::unique_ptr<Exporter>> Start(const std::string& address,
                                                         const Metrics& metrics,
                                                         const engine::Fleet& fleet,
                                                         const arrays::RegionTable& regions);
  ~Exporter();

  int port() const;

 private:
  Exporter(const std::string& address, const Metrics& metrics, const engine::Fleet& fleet,
           const arrays::RegionTable& regions);

  const std::shared_ptr<prometheus::Collectable> gauges_;
  const std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace primd::metrics
