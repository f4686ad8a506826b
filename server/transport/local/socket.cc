#include "server/transport/local/socket.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/contract.h"
#include "base/rings.h"
#include "base/status_macros.h"
#include "base/system_memory.h"
#include "primd/v1/region.pb.h"
#include "server/protocol/fields.h"
#include "server/transport/local/ring_transport.h"

namespace primd::local {
namespace {

using errors::Error;
using errors::Reason;

// Clients that connect and say nothing can hold so many descriptors, for so long.
constexpr size_t kMaxSilent = 32;
constexpr std::chrono::seconds kPatience(5);
constexpr std::chrono::milliseconds kTick(250);

// A poller parses and plans its clients' requests, so it takes several to keep a GPU busy.
constexpr unsigned kMostPollers = 8;
// For clients to read their last responses when the daemon stops.
constexpr std::chrono::seconds kResponseGrace(5);

}  // namespace

absl::StatusOr<std::unique_ptr<Socket>> Socket::Start(const protocol::Backend& backend,
                                                      protocol::Sessions& sessions,
                                                      std::chrono::microseconds spin) {
  Descriptor stop(eventfd(0, EFD_CLOEXEC));
  if (!stop.valid()) return absl::ResourceExhaustedError("the process is out of descriptors");
  absl::StatusOr<Descriptor> listener = ListenForPackets(backend.shm_socket);
  if (!listener.ok()) {
    return absl::Status(
        listener.status().code(),
        absl::StrCat("cannot listen at ", backend.shm_socket, ": ", listener.status().message()));
  }
  std::unique_ptr<Socket> socket(
      new Socket(backend, sessions, *std::move(listener), std::move(stop)));
  while (socket->pollers_.size() <
         std::clamp(std::thread::hardware_concurrency() / 2, 1U, kMostPollers)) {
    PRIMD_ASSIGN_OR_RETURN(auto poller, Poller::Start(spin, socket->spinning_));
    socket->pollers_.push_back(std::move(poller));
  }
  socket->thread_ = std::jthread(&Socket::Serve, socket.get());
  return socket;
}

Socket::Socket(const protocol::Backend& backend, protocol::Sessions& sessions, Descriptor listener,
               Descriptor stop)
    : backend_(backend),
      sessions_(sessions),
      listener_(std::move(listener)),
      stop_(std::move(stop)) {}

Socket::~Socket() {
  std::error_code ignored;
  if (!backend_.shm_socket.starts_with('@')) std::filesystem::remove(backend_.shm_socket, ignored);
  eventfd_write(stop_.get(), 1);
  thread_ = {};
  for (Connection& connection : connections_) Close(connection);
  for (const auto& poller : pollers_) poller->StopBy(Clock::now() + kResponseGrace);
}

void Socket::Serve() {
  for (std::vector<pollfd> watched;; watched.clear()) {
    size_t silent = 0;
    for (const Connection& connection : connections_) {
      watched.push_back({connection.socket.get(), POLLIN, 0});
      silent += connection.region ? 0 : 1;
    }
    const bool accepts = silent < kMaxSilent && Clock::now() >= accepts_from_;
    watched.push_back({accepts ? listener_.get() : -1, POLLIN, 0});
    watched.push_back({stop_.get(), POLLIN, 0});
    poll(watched.data(), watched.size(), silent == 0 && accepts ? -1 : kTick.count());
    if (watched.back().revents != 0) return;

    // Hang-ups come first, so that a client can count on the room of a region that it has closed.
    const Clock::time_point now = Clock::now();
    for (size_t i = 0; i < connections_.size(); ++i) {
      Connection& connection = connections_[i];
      const bool readable = watched[i].revents != 0;
      if (connection.region ? readable : !readable && now >= connection.deadline) Close(connection);
    }
    for (size_t i = 0; i < connections_.size(); ++i) {
      if (connections_[i].socket.valid() && watched[i].revents != 0)
        AnswerHandshake(connections_[i]);
    }
    const bool has_caller = watched[connections_.size()].revents != 0;
    std::erase_if(connections_, [](const Connection& each) { return !each.socket.valid(); });
    if (has_caller) Accept();
  }
}

void Socket::Accept() {
  Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (socket.valid()) {
    connections_.push_back({std::move(socket), Clock::now() + kPatience});
  } else if (errno != EAGAIN) {
    accepts_from_ = Clock::now() + kTick;  // Or being out of descriptors would make it spin.
  }
}

void Socket::AnswerHandshake(Connection& connection) {
  v1::AttachResponse response;
  const absl::Status granted = Grant(connection, response);
  if (!connection.socket.valid()) return;  // A stream has it, or it has had its answer.
  if (!granted.ok()) protocol::SetFailure(granted, *response.mutable_failure());
  if (!SendPacket(connection.socket, response.SerializeAsString()).ok() || !granted.ok())
    Close(connection);
}

absl::Status Socket::Grant(Connection& connection, v1::AttachResponse& response) {
  const absl::StatusOr<Packet> packet = ReceivePacket(connection.socket);
  if (!packet.ok()) return Error(Reason::kInvalidValue, packet.status().message());
  v1::AttachRequest request;
  if (!request.ParseFromString(packet->bytes))
    return Error(Reason::kInvalidValue, "the packet is not an AttachRequest");
  if (request.version() != kHandshakeVersion) {
    return Error(Reason::kInvalidValue, "version is ", request.version(), "; it must be ",
                 kHandshakeVersion);
  }
  PRIMD_RETURN_IF_ERROR(protocol::CheckKnown(request, "the request"));
  if (request.has_array()) return SendAllocation(request, connection);
  absl::StatusOr<uint64_t> region;
  if (request.ticket().empty()) {
    region = Attach(request, packet->attached);
  } else {
    std::optional<guard::Tickets::Ticket> ticket =
        backend_.guard.tickets().Redeem(request.ticket());
    if (!ticket)
      return Error(Reason::kUnauthenticated, "the ticket is used, too old, or another server's");
    if (!packet->attached.valid()) return OpenStream(*std::move(ticket), connection.socket);
    response.set_proof(ticket->proof);
    region = AttachSlot(ticket->credentials, request.size_bytes(), packet->attached);
  }
  PRIMD_RETURN_IF_ERROR(region.status());
  response.set_region(connection.region.emplace(*region));
  return absl::OkStatus();
}

absl::StatusOr<const tenants::Tenant*> Socket::Identify(const v1::AttachRequest& request) const {
  if (!request.instance_id().empty() && request.instance_id() != backend_.store.instance_id()) {
    return Error(Reason::kOtherReplica,
                 "this socket is another server's; shared memory needs a server on the same node");
  }
  return backend_.guard.IdentifyAtSocket(request.token());
}

absl::Status Socket::SendAllocation(const v1::AttachRequest& request,
                                    Connection& connection) const {
  PRIMD_ASSIGN_OR_RETURN(const auto* tenant, Identify(request));
  PRIMD_ASSIGN_OR_RETURN(const auto handle, protocol::ToHandle(request.array(), "array"));
  PRIMD_ASSIGN_OR_RETURN(const auto array, backend_.store.FindUsable(tenant->name, handle));
  const std::shared_ptr<const arrays::Sharing> sharing = array->Whereabouts().second;
  if (sharing == nullptr) return Error(Reason::kInvalidValue, "the array needs ShareArray first");
  v1::AttachResponse response;
  response.set_sharing(sharing->id);
  PRIMD_RETURN_IF_ERROR(SendPacket(connection.socket, response.SerializeAsString(), sharing->file));
  Close(connection);
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> Socket::Attach(const v1::AttachRequest& request,
                                        const Descriptor& file) const {
  PRIMD_ASSIGN_OR_RETURN(const auto* tenant, Identify(request));
  if (!file.valid()) return protocol::Missing("the descriptor");
  return backend_.regions.Attach(*tenant, file, request.size_bytes());
}

absl::StatusOr<uint64_t> Socket::AttachSlot(const guard::Credentials& credentials, uint64_t bytes,
                                            const Descriptor& file) const {
  if (bytes != kSlotBytes)
    return Error(Reason::kInvalidValue, "size_bytes is ", bytes, "; a slot's must be ", kSlotBytes);
  const auto& [token, subject, certificate] = credentials;
  PRIMD_ASSIGN_OR_RETURN(const auto* tenant,
                         backend_.guard.Identify({token, subject, certificate}));
  return backend_.regions.AttachSlot(*tenant, file);
}

// The server makes the memory, so that it need not ask what could be done to it.
absl::Status Socket::OpenStream(guard::Tickets::Ticket ticket, Descriptor& socket) {
  absl::StatusOr<SealedMemory> memory = MapSealedMemory(Rings::kBytes, /*populate=*/false);
  if (!memory.ok()) return Error(Reason::kOutOfMemory, memory.status().message());
  v1::AttachResponse response;
  response.set_proof(ticket.proof);
  PRIMD_RETURN_IF_ERROR(SendPacket(socket, response.SerializeAsString(), memory->file));
  ServeRings({std::exchange(socket, Descriptor()), std::move(memory->mapping),
              std::move(ticket.credentials)},
             backend_, sessions_, *pollers_[streams_opened_++ % pollers_.size()]);
  return absl::OkStatus();
}

void Socket::Close(Connection& connection) const {
  if (const auto region = std::exchange(connection.region, std::nullopt))
    backend_.regions.Detach(*region, std::move(connection.socket));
  connection.socket = Descriptor();
}

}  // namespace primd::local
