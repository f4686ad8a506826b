#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace primd::daemon {

// Where to listen.
struct Address {
  std::string host;  // A numeric address; IPv6 in brackets.
  uint16_t port = 0;
  bool loopback = true;

  // Takes HOST:PORT. A name stands for one of its addresses, IPv4 if it has one, so that the
  // address that is checked is the address that is bound.
  static absl::StatusOr<Address> Resolve(const std::string& text);

  std::string WithPort(int actual_port) const;
  // The same, with this machine's name in place of "every address".
  std::string ForClients(int actual_port) const;
  std::string ToString() const { return WithPort(port); }
};

}  // namespace primd::daemon
