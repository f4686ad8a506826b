#include "server/daemon/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <unistd.h>

#include <array>
#include <limits>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace primd::daemon {

absl::StatusOr<Address> Address::Resolve(const std::string& text) {
  const size_t colon = text.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) ||
      port > std::numeric_limits<uint16_t>::max()) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", text, "' is not HOST:PORT, such as 127.0.0.1:50051"));
  }
  std::string host = text.substr(0, colon);
  if (host.front() == '[' && host.back() == ']') host = host.substr(1, host.size() - 2);

  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, nullptr, &first); error != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot resolve '", host, "': ", gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  const addrinfo* chosen = first;
  for (const addrinfo* next = first->ai_next; next != nullptr; next = next->ai_next) {
    if (chosen->ai_family != AF_INET && next->ai_family == AF_INET) chosen = next;
  }

  std::array<char, NI_MAXHOST> numeric{};
  getnameinfo(chosen->ai_addr, chosen->ai_addrlen, numeric.data(), numeric.size(), nullptr, 0,
              NI_NUMERICHOST);
  host = chosen->ai_family == AF_INET ? numeric.data() : absl::StrCat("[", numeric.data(), "]");
  return Address{host, static_cast<uint16_t>(port),
                 absl::StartsWith(host, "127.") || host == "[::1]"};
}

std::string Address::WithPort(int actual_port) const {
  return absl::StrCat(host, ":", actual_port);
}

std::string Address::ForClients(int actual_port) const {
  std::array<char, NI_MAXHOST> name{};
  const bool wildcard = host == "0.0.0.0" || host == "[::]";
  if (!wildcard || gethostname(name.data(), name.size() - 1) != 0) return WithPort(actual_port);
  return absl::StrCat(name.data(), ":", actual_port);
}

}  // namespace primd::daemon
