#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "base/descriptor.h"
#include "base/packet_socket.h"
#include "primd/v1/region.pb.h"
#include "server/protocol/backend.h"
#include "server/protocol/sessions.h"
#include "server/transport/local/poller.h"

namespace primd::local {

// Listens at the backend's `shm_socket` for the handshake of region.proto, on a thread of its own.
// A region or a slot lives as long as its connection, and a stream goes on to a poller.
//
// Destroying it removes the file, ends the regions, and gives the streams a few seconds to close.
class Socket {
 public:
  static absl::StatusOr<std::unique_ptr<Socket>> Start(const protocol::Backend& backend,
                                                       protocol::Sessions& sessions,
                                                       std::chrono::microseconds spin);
  ~Socket();

 private:
  struct Connection {
    Descriptor socket;
    Clock::time_point deadline;  // For its handshake.
    std::optional<uint64_t> region{};
  };

  Socket(const protocol::Backend& backend, protocol::Sessions& sessions, Descriptor listener,
         Descriptor stop);

  void Serve();
  void Accept();
  void AnswerHandshake(Connection& connection);
  absl::Status Grant(Connection& connection, v1::AttachResponse& response);
  absl::StatusOr<const tenants::Tenant*> Identify(const v1::AttachRequest& request) const;
  absl::Status SendAllocation(const v1::AttachRequest& request, Connection& connection) const;
  absl::StatusOr<uint64_t> Attach(const v1::AttachRequest& request, const Descriptor& file) const;
  absl::StatusOr<uint64_t> AttachSlot(const guard::Credentials& credentials, uint64_t bytes,
                                      const Descriptor& file) const;
  absl::Status OpenStream(guard::Tickets::Ticket ticket, Descriptor& socket);
  void Close(Connection& connection) const;

  const protocol::Backend& backend_;
  protocol::Sessions& sessions_;
  std::atomic<bool> spinning_ = false;
  std::vector<std::unique_ptr<Poller>> pollers_;
  size_t streams_opened_ = 0;
  const Descriptor listener_;
  const Descriptor stop_;  // Readable once it is time to.
  std::vector<Connection> connections_;
  Clock::time_point accepts_from_;
  std::jthread thread_;
};

}  // namespace primd::local
