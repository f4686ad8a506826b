#pragma once

#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "server/engine/job.h"
#include "server/protocol/translator.h"

namespace primd::protocol {

// A request that goes through an engine, whether it came by itself or on a stream.
class PlannedCall : public engine::Job {
 public:
  PlannedCall(const Backend& backend, const tenants::Tenant& tenant, std::string id,
              engine::Clock::time_point deadline, uint64_t message_bytes)
      : Job(std::make_unique<plan::Plan>(backend.limits, tenant), deadline, message_bytes),
        backend_(backend),
        id_(std::move(id)) {}

  // Makes the plan, which borrows the request. The job may be submitted if this succeeds.
  template <typename Request, typename Response>
  absl::Status Translate(const Request& request, Response& response) {
    record_ = response.mutable_execution();
    absl::Status status = errors::UnlessOutOfMemory(
        [&] { return Translator(backend_, plan(), responders_).Translate(request, response); });
    if (!status.ok()) DropPlan();
    return status;
  }

 protected:
  const Backend& backend() const { return backend_; }
  const std::string& id() const { return id_; }
  bool local() const { return local_; }
  void set_local(bool local) { local_ = local; }
  // For Finish: fills in the response if the plan succeeded, and lets go of the plan. Returns
  // the outcome to report.
  absl::StatusOr<engine::Execution> Conclude(absl::StatusOr<engine::Execution> execution);

 private:
  void Respond(const engine::Execution& execution);

  const Backend& backend_;
  const std::string id_;
  Responders responders_;
  v1::Execution* record_ = nullptr;
  bool local_ = false;
};

}  // namespace primd::protocol
