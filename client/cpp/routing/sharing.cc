#include "client/cpp/routing/sharing.h"

#include <poll.h>
#include <sys/socket.h>

#include <chrono>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/contract.h"
#include "base/gpu_memory.h"
#include "base/packet_socket.h"
#include "base/status_macros.h"
#include "base/system_memory.h"
#include "base/text.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/errors.h"
#include "primd/v1/region.pb.h"

namespace primd::internal {
namespace {

constexpr std::chrono::milliseconds kCheckPeriod(20);  // Of the deadline and the stop token.
constexpr std::chrono::seconds kPatience(15);          // For each answer.

// Until `ready`, which waits for up to a period.
absl::Status WaitUntil(const CallSettings& settings, auto ready) {
  for (const auto end = std::chrono::steady_clock::now() + kPatience; !ready();) {
    if (settings.on_wait) settings.on_wait();
    PRIMD_RETURN_IF_ERROR(settings.CheckWanted());
    if (std::chrono::steady_clock::now() > end)
      return absl::UnavailableError("the server's socket for shared memory does not answer");
  }
  return absl::OkStatus();
}

absl::Status AwaitReadable(const Descriptor& socket, const CallSettings& settings) {
  pollfd watched{socket.get(), POLLIN, 0};
  return WaitUntil(settings, [&] { return poll(&watched, 1, kCheckPeriod.count()) > 0; });
}

absl::Status SharesNothing() {
  return absl::FailedPreconditionError(
      "the server shares no memory; start it without --shm-socket=none");
}

absl::StatusOr<v1::GetInfoResponse> AskIfItShares(const Route& route,
                                                  const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(auto server, route.Call(v1::GetInfoRequest(), settings));
  if (server.shm_socket().empty()) return SharesNothing();
  return server;
}

absl::StatusOr<v1::ShareArrayResponse> WithWhyRoom(absl::StatusOr<v1::ShareArrayResponse> shared) {
  if (!absl::IsResourceExhausted(shared.status())) return shared;
  return Reworded(shared.status(),
                  absl::StrCat(shared.status().message(),
                               " (an array moves when it is first shared, and needs its room twice "
                               "meanwhile; keep the data in smaller arrays)"));
}

struct Answered {
  Descriptor connection;
  v1::AttachResponse response;
  Descriptor attached;
};

absl::StatusOr<Answered> AskAtSocket(ClientCore& core, const v1::GetInfoResponse& server,
                                     v1::AttachRequest request, const Descriptor& file,
                                     const CallSettings& settings) {
  const std::string& chosen = core.options().shm_socket;
  const std::string& socket = chosen.empty() ? server.shm_socket() : chosen;
  // Or the token would go to whoever has a socket of that name here.
  absl::StatusOr<Descriptor> connection = absl::NotFoundError("it is on another node or network");
  if (!chosen.empty() || IsInReach(socket, server.node())) connection = ConnectForPackets(socket);
  if (!connection.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot reach the server's socket ", socket, " (", connection.status().message(),
        "); shared memory needs the same node, and write access"));
  }

  request.set_version(kHandshakeVersion);
  request.set_instance_id(server.instance_id());
  request.set_token(server.shm_token().empty() ? core.dialer().token() : server.shm_token());
  PRIMD_RETURN_IF_ERROR(SendPacket(*connection, request.SerializeAsString(), file));

  PRIMD_RETURN_IF_ERROR(AwaitReadable(*connection, settings));
  PRIMD_ASSIGN_OR_RETURN(Packet packet, ReceivePacket(*connection));
  v1::AttachResponse response;
  if (!response.ParseFromString(packet.bytes) ||
      response.outcome_case() == v1::AttachResponse::OUTCOME_NOT_SET) {
    return absl::UnavailableError("the server's socket closed without an answer");
  }
  if (response.has_failure()) return ToStatus(response.failure());
  return Answered{*std::move(connection), std::move(response), std::move(packet.attached)};
}

absl::Status Handshake(ClientCore& core, const v1::GetInfoResponse& server, SharedRegion& region,
                       const CallSettings& settings) {
  v1::AttachRequest request;
  request.set_size_bytes(region.bytes().size());
  PRIMD_ASSIGN_OR_RETURN(Answered answer,
                         AskAtSocket(core, server, request, region.file(), settings));
  region.connection = std::move(answer.connection);
  region.id = answer.response.region();
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<SharedRegion>> AttachAt(const Route& route, ClientCore& core,
                                                       uint64_t bytes,
                                                       const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const auto server, AskIfItShares(route, settings));
  // Pages count against whoever touches them first, which should not be the server.
  const bool may_fit = bytes <= server.limits().max_region_bytes();
  PRIMD_ASSIGN_OR_RETURN(SealedMemory memory, MapSealedMemory(bytes, /*populate=*/may_fit));
  auto region = std::make_shared<SharedRegion>(std::move(memory), bytes, server.address());
  PRIMD_RETURN_IF_ERROR(Handshake(core, server, *region, settings));
  core.router().ShareWith(server.address());
  return region;
}

}  // namespace

absl::Status CheckOnThisNode(ClientCore& core, const v1::GetInfoResponse& server) {
  if (server.shm_socket().empty()) return SharesNothing();
  if (!core.options().shm_socket.empty() || IsInReach(server.shm_socket(), server.node()))
    return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("the server at ", Printable(server.address()),
                   " is on another node or network, and shared memory needs the same"));
}

absl::StatusOr<std::shared_ptr<Mapping>> MapArray(ClientCore& core, const Array& array,
                                                  const CallSettings& settings) {
  // Before the array is moved for nothing.
  PRIMD_ASSIGN_OR_RETURN(const auto server,
                         core.directory().ServerAt(array.handle().address, settings));
  PRIMD_RETURN_IF_ERROR(CheckOnThisNode(core, server));
  v1::ShareArrayRequest share;
  PRIMD_RETURN_IF_ERROR(Access::SetSlice(array, *share.mutable_slice()));
  PRIMD_ASSIGN_OR_RETURN(const auto shared, WithWhyRoom(core.Call(std::move(share), settings)));
  if (std::shared_ptr<Mapping> known = core.mappings().Of(shared.sharing())) return known;

  v1::AttachRequest request;
  SetHandle(array.handle(), *request.mutable_array());
  PRIMD_ASSIGN_OR_RETURN(Answered answer,
                         AskAtSocket(core, server, request, Descriptor(), settings));
  if (answer.response.sharing() != shared.sharing())
    return absl::UnavailableError("the server restarted while the array was being shared");
  const uint64_t bytes = shared.size_bytes();
  auto mapping = std::make_shared<Mapping>(
      Mapping{Access::InSharing(array, shared.sharing(), bytes), shared.sharing(), {}, {}});
  if (shared.uuid().empty()) {
    PRIMD_ASSIGN_OR_RETURN(SealedMemory memory,
                           MapMemory(std::move(answer.attached), bytes, /*populate=*/false));
    mapping->memory = std::move(memory.mapping);
  } else {
    PRIMD_ASSIGN_OR_RETURN(const int gpu, GpuWithUuid(shared.uuid()));
    PRIMD_ASSIGN_OR_RETURN(mapping->memory, MapOnGpu(gpu, answer.attached, bytes));
    mapping->gpu = gpu;
  }
  core.mappings().Add(mapping);
  return mapping;
}

absl::Status ShareAgain(ClientCore& core, const SharedArray& array, const CallSettings& settings) {
  SharedRegion& region = Access::RegionOf(array);
  if (region.IsShared(array.bytes())) return absl::OkStatus();
  std::unique_lock lock(region.attaching, std::defer_lock);
  PRIMD_RETURN_IF_ERROR(WaitUntil(settings, [&] { return lock.try_lock_for(kCheckPeriod); }));
  if (region.IsShared(array.bytes())) return absl::OkStatus();

  region.id = 0;
  shutdown(region.connection.get(), SHUT_WR);
  PRIMD_RETURN_IF_ERROR(AwaitReadable(region.connection, settings));  // Which is its end.
  PRIMD_RETURN_IF_ERROR(region.Restore(array.bytes()));
  PRIMD_ASSIGN_OR_RETURN(const auto server,
                         AskIfItShares(Route::To(core.router(), region.replica()), settings));
  return Handshake(core, server, region, settings);
}

absl::StatusOr<std::shared_ptr<SharedRegion>> AttachRegion(ClientCore& core, uint64_t bytes,
                                                           const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const auto routes, core.directory().PlacesToShare(settings));
  absl::StatusOr<std::shared_ptr<SharedRegion>> region;
  for (const Route& route : routes) {
    region = AttachAt(route, core, bytes, settings);
    if (!absl::IsFailedPrecondition(region.status())) break;  // Else it may be on another node.
  }
  return region;
}

}  // namespace primd::internal
