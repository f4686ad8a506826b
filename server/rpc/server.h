#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/engine/engine.h"
#include "server/metrics/metrics.h"
#include "server/plan/plan.h"

namespace primd::rpc {

// Serves primd.v1.PrimdService, grpc.health.v1 and reflection. Destroying it closes the port, gives
// responses a few seconds to leave, and waits for the engine to finish every call's job.
class Server {
 public:
  // `address` is HOST:PORT, where port 0 means any. The engine and metrics must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const std::string& address,
                                                       engine::Engine& engine,
                                                       metrics::Metrics& metrics,
                                                       const plan::Limits& limits);
  virtual ~Server() = default;

  virtual int port() const = 0;

  // Makes health checks say NOT_SERVING from now on.
  virtual void ReportNotServing() = 0;
};

}  // namespace primd::rpc
