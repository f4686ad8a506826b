// Unix sockets that keep the bounds of messages, and can pass a descriptor with one.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/descriptor.h"

namespace primd {

struct Packet {
  std::string bytes;  // Empty if the peer has hung up.
  Descriptor attached;
};

// Its `accept` does not block. It takes over a socket file that no one listens at any more.
absl::StatusOr<Descriptor> ListenForPackets(const std::string& path);
absl::StatusOr<Descriptor> ConnectForPackets(const std::string& path);

absl::Status SendPacket(const Descriptor& socket, const std::string& bytes,
                        const Descriptor& attached = Descriptor());
// An error if the packet is over 4 KiB, or has more than one descriptor.
absl::StatusOr<Packet> ReceivePacket(const Descriptor& socket);

}  // namespace primd
