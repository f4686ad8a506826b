#include "server/protocol/catalog.h"

#include <cstdint>
#include <vector>

#include "absl/strings/numbers.h"
#include "base/contract.h"
#include "base/status_macros.h"
#include "base/version.h"
#include "server/protocol/fields.h"

namespace primd::protocol {
namespace {

constexpr size_t kPageArrays = 1000;
constexpr int kMostReleases = 4096;

absl::StatusOr<arrays::IfTaken> ToIfTaken(v1::IfTaken choice) {
  if (!v1::IfTaken_IsValid(choice)) return UnknownEnum("if_taken", choice, "IfTaken");
  if (choice == v1::IF_TAKEN_REPLACE) return arrays::IfTaken::kReplace;
  return choice == v1::IF_TAKEN_RETURN_EXISTING ? arrays::IfTaken::kReturnExisting
                                                : arrays::IfTaken::kFail;
}

absl::StatusOr<arrays::Hold> HoldOf(const auto& request) {
  if (!request.has_hold()) return std::nullopt;
  if (request.hold() == 0 || request.hold() >= kLeastHold) return request.hold();
  return errors::Error(errors::Reason::kInvalidValue, "hold is ", request.hold(),
                       "; it must be 0, or at least 2^63");
}

}  // namespace

absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::GetInfoRequest& /*request*/, v1::GetInfoResponse& response) {
  response.set_version(Version());
  response.set_commit(Commit());
  response.set_instance_id(backend.store.instance_id());
  response.set_address(backend.store.address());
  response.set_stopping(backend.store.stopping());
  response.set_saves(backend.keeper.saves());
  response.set_replicas(backend.replicas);
  response.set_shm_socket(backend.shm_socket);
  response.set_node(backend.node);
  response.set_tenant(tenant.name);
  if (!backend.shm_socket.empty()) response.set_shm_token(backend.guard.SocketTokenFor(tenant));
  v1::Limits& limits = *response.mutable_limits();
  for (const auto& engine : backend.fleet.engines()) {
    v1::Device& device = *response.add_devices();
    device.set_id(engine->id());
    device.set_name(engine->device().info().name);
    device.set_memory_bytes(engine->device().info().memory_bytes);
    device.set_lanes(engine->lanes());
    device.set_max_array_bytes(engine->heap().bytes().LimitFor(tenant));
    device.set_array_bytes(engine->heap().bytes().UsedBy(tenant));
    device.set_free_bytes(engine->heap().bytes().FreeFor(tenant));
    device.set_uuid(engine->device().info().uuid);
    limits.set_max_arrays(engine->heap().blocks().LimitFor(tenant));
  }
  limits.set_max_message_bytes(backend.limits.max_message_bytes);
  limits.set_max_bins(backend.limits.max_bins);
  limits.set_max_queued_requests(backend.fleet.admission().requests().LimitFor(tenant));
  limits.set_max_queued_bytes(backend.fleet.admission().bytes().LimitFor(tenant));
  limits.set_max_touched_bytes(backend.limits.max_touched_bytes);
  limits.set_max_steps(backend.limits.max_steps);
  limits.set_max_stream_requests(backend.limits.max_stream_requests);
  limits.set_max_regions(backend.regions.regions().LimitFor(tenant));
  limits.set_max_region_bytes(backend.regions.bytes().LimitFor(tenant));
  limits.set_max_streams(backend.pools.streams.LimitFor(tenant));
  limits.set_max_connections(backend.pools.limits.max_connections);
  limits.set_max_calls_per_connection(backend.pools.limits.max_calls_per_connection);
  limits.set_max_buffered_bytes(backend.pools.buffered_bytes.LimitFor(tenant));
  return absl::OkStatus();
}

absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::GetArrayRequest& request, v1::GetArrayResponse& response) {
  PRIMD_ASSIGN_OR_RETURN(const auto reference, ToReference(request.array(), "array"));
  PRIMD_ASSIGN_OR_RETURN(const arrays::Hold hold, HoldOf(request));
  if (request.take_over() && request.hold() == 0) return Missing("hold");
  PRIMD_ASSIGN_OR_RETURN(const auto entry,
                         request.take_over()
                             ? backend.store.TakeOver(tenant.name, reference, request.hold())
                             : backend.store.Find(tenant.name, reference, hold));
  Describe(backend, entry, *response.mutable_array());
  return absl::OkStatus();
}

absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::ListArraysRequest& request, v1::ListArraysResponse& response) {
  uint64_t after = 0;
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &after)) {
    return errors::Error(errors::Reason::kInvalidValue,
                         "page_token must be the next_page_token of a response");
  }
  const std::vector entries =
      backend.store.List(tenant.name, request.name_prefix(), after, kPageArrays);
  for (const arrays::Entry& entry : entries)
    Describe(backend, entry, *response.add_arrays(), /*with_columns=*/false);
  if (entries.size() == kPageArrays)
    response.set_next_page_token(absl::StrCat(entries.back().array->id));
  return absl::OkStatus();
}

absl::Status ChangeName(const Backend& backend, const tenants::Tenant& tenant,
                        const v1::NameArrayRequest& request, v1::NameArrayResponse& response,
                        std::string& name) {
  PRIMD_ASSIGN_OR_RETURN(const auto reference, ToReference(request.array(), "array"));
  PRIMD_ASSIGN_OR_RETURN(const auto if_taken, ToIfTaken(request.if_taken()));
  PRIMD_ASSIGN_OR_RETURN(const auto lease, ToLease(request.lease_seconds()));
  PRIMD_ASSIGN_OR_RETURN(const arrays::Hold hold, HoldOf(request));
  PRIMD_ASSIGN_OR_RETURN(
      const auto entry,
      backend.store.Name(tenant.name, reference, request.name(), if_taken, lease, hold));
  Describe(backend, entry, *response.mutable_array());
  name = request.name();
  return absl::OkStatus();
}

absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::AcceptCheckpointRequest& request,
                    v1::AcceptCheckpointResponse& response) {
  PRIMD_ASSIGN_OR_RETURN(const auto reference, ToReference(request.array(), "array"));
  PRIMD_ASSIGN_OR_RETURN(const auto entry, backend.store.Find(tenant.name, reference));
  PRIMD_RETURN_IF_ERROR(backend.keeper.Accept(entry.array));
  if (!backend.store.naming()) return engine::Draining();  // It may be too late to be saved.
  Describe(backend, entry, *response.mutable_array());
  return absl::OkStatus();
}

absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::RenewArraysRequest& request, v1::RenewArraysResponse& response) {
  response.set_address(backend.store.address());
  for (int i = 0; i < request.handles_size(); ++i) {
    PRIMD_ASSIGN_OR_RETURN(const auto handle, ToHandle(request.handles(i), "handles"));
    if (!backend.store.Find(tenant.name, handle).ok()) response.add_missing(i);
  }
  return absl::OkStatus();
}

absl::Status ChangeName(const Backend& backend, const tenants::Tenant& tenant,
                        const v1::DeleteArrayRequest& request,
                        v1::DeleteArrayResponse& /*response*/, std::string& name) {
  PRIMD_ASSIGN_OR_RETURN(const auto reference, ToReference(request.array(), "array"));
  name = request.array().name();  // If it is gone, an earlier deletion may not be recorded yet.
  PRIMD_ASSIGN_OR_RETURN(name,
                         backend.store.Delete(tenant.name, reference, request.unless_named()));
  return absl::OkStatus();
}

absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::ReleaseArraysRequest& request,
                    v1::ReleaseArraysResponse& /*response*/) {
  if (request.instance_id().empty()) return Missing("instance_id");
  if (request.ids_size() > kMostReleases) {
    return errors::Error(errors::Reason::kLimitExceeded, "ids has ", request.ids_size(),
                         " entries; it may have ", kMostReleases);
  }
  for (const uint64_t id : request.ids()) {
    if (id >= kLeastHold && request.instance_id() == backend.store.instance_id()) {
      backend.store.LetGo(tenant.name, id);
      continue;
    }
    const arrays::Handle handle{request.address(), request.instance_id(), id};
    absl::Status status = backend.store.Delete(tenant.name, handle, /*unless_named=*/true).status();
    if (!absl::IsNotFound(status)) PRIMD_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

void IssueTicket(const Backend& backend, guard::Credentials credentials,
                 v1::GetTicketResponse& response) {
  if (backend.shm_socket.empty()) return;
  const guard::Tickets::Ticket ticket = backend.guard.tickets().Issue(std::move(credentials));
  response.set_shm_socket(backend.shm_socket);
  response.set_node(backend.node);
  response.set_ticket(ticket.id);
  response.set_proof(ticket.proof);
}

}  // namespace primd::protocol
