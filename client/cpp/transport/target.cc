#include "client/cpp/transport/target.h"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/text.h"

namespace primd::internal {
namespace {

std::string HostOf(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

std::string PortOf(const std::string& address) { return address.substr(address.rfind(':') + 1); }

bool ConsumeScheme(absl::string_view& target) {
  return absl::ConsumePrefix(&target, "dns:///") || absl::ConsumePrefix(&target, "ipv4:") ||
         absl::ConsumePrefix(&target, "ipv6:");
}

bool IsV6(const std::string& address) { return address.starts_with('['); }

// A host that has addresses of both families is one server at both, so only one family counts.
std::vector<std::string> LookUp(const std::string& address, int flags) {
  addrinfo hints{};
  hints.ai_flags = flags;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (getaddrinfo(HostOf(address).c_str(), nullptr, &hints, &first) != 0) return {};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  std::vector<std::string> v4;
  std::vector<std::string> v6;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    getnameinfo(found->ai_addr, found->ai_addrlen, host.data(), host.size(), nullptr, 0,
                NI_NUMERICHOST);
    if (found->ai_family == AF_INET) {
      v4.push_back(absl::StrCat(host.data(), ":", PortOf(address)));
    } else {
      v6.push_back(absl::StrCat("[", host.data(), "]:", PortOf(address)));
    }
  }
  return v4.empty() ? v6 : v4;
}

}  // namespace

std::string Destination::Address() const {
  absl::string_view address = target;
  ConsumeScheme(address);
  return std::string(address);
}

bool IsHostAndPort(const std::string& address) {
  const std::string host = HostOf(address);
  const auto belongs = [&](char letter) {
    return absl::ascii_isalnum(letter) || absl::StrContains(IsV6(address) ? ":." : "-_.", letter);
  };
  uint32_t port = 0;
  return host != address && !host.empty() && std::ranges::all_of(host, belongs) &&
         absl::SimpleAtoi(PortOf(address), &port) && port <= UINT16_MAX;
}

bool IsLoopback(const std::string& address) {
  if (!IsHostAndPort(address)) return false;
  if (absl::EqualsIgnoreCase(HostOf(address), "localhost")) return true;
  const std::vector<std::string> numeric = LookUp(address, AI_NUMERICHOST);
  return !numeric.empty() &&
         std::ranges::any_of(std::array{"127.", "[::1]", "[::ffff:127."},
                             [&](const char* start) { return numeric[0].starts_with(start); });
}

absl::StatusOr<Target> Target::Parse(const std::string& address, bool through_proxy) {
  if (address.empty())
    return absl::InvalidArgumentError("the server's address is empty; it must be HOST:PORT");
  Target target;
  target.given_ = address;
  target.through_proxy_ = through_proxy;
  if (through_proxy && !IsHostAndPort(address)) {
    return absl::InvalidArgumentError(absl::StrCat("the server's address is ", Quoted(address),
                                                   "; through a proxy it must be one HOST:PORT"));
  }
  absl::string_view list = address;
  const bool has_scheme = ConsumeScheme(list);
  for (const absl::string_view entry : absl::StrSplit(list, ','))
    target.entries_.emplace_back(absl::StripAsciiWhitespace(entry));

  const auto odd = std::ranges::find_if_not(target.entries_, IsHostAndPort);
  if (odd == target.entries_.end()) return target;
  if (target.entries_.size() > 1 && !has_scheme && !address.starts_with("unix")) {
    return absl::InvalidArgumentError(
        absl::StrCat("the list of servers has ", Quoted(*odd), "; each must be HOST:PORT"));
  }
  if (std::ranges::any_of(address, absl::ascii_isspace) && !address.starts_with("unix")) {
    return absl::InvalidArgumentError(
        absl::StrCat("the server's address is ", Quoted(address),
                     "; it must be HOST:PORT, or several with commas"));
  }
  target.entries_.clear();  // gRPC may know what it means.
  return target;
}

std::string Target::host() const { return entries_.empty() ? "localhost" : HostOf(entries_[0]); }

bool Target::is_local() const {
  if (entries_.empty()) return given_.starts_with("unix:") || given_.starts_with("unix-abstract:");
  return !through_proxy_ && std::ranges::all_of(entries_, IsLoopback);
}

bool Target::has_names() const {
  return !through_proxy_ && std::ranges::any_of(entries_, [](const std::string& entry) {
    return LookUp(entry, AI_NUMERICHOST).empty();
  });
}

std::vector<std::string> Target::Resolve() {
  if (through_proxy_) return {};
  std::set<std::string> endpoints;
  for (const std::string& entry : entries_) {
    std::vector<std::string>& found = found_[entry];
    if (std::vector<std::string> now = LookUp(entry, 0); !now.empty()) found = std::move(now);
    endpoints.insert(found.begin(), found.end());
  }
  return {endpoints.begin(), endpoints.end()};
}

std::vector<std::string> Target::Unresolved() const {
  std::vector<std::string> missing;
  for (const auto& [entry, found] : found_) {
    if (found.empty() && found_.size() > 1) missing.push_back(entry);
  }
  return missing;
}

Destination Target::FrontOf(const std::vector<std::string>& endpoints) const {
  if (endpoints.size() <= 1) {
    if (entries_.size() <= 1) return {given_};
    return Destination::Replica(endpoints.empty() ? entries_[0] : endpoints[0]);
  }
  const bool any_v6 = std::ranges::any_of(endpoints, IsV6);
  const auto in_one_family = [any_v6](std::string* out, const std::string& endpoint) {
    const bool mapped = any_v6 && !IsV6(endpoint);
    *out += mapped ? absl::StrCat("[::ffff:", HostOf(endpoint), "]:", PortOf(endpoint)) : endpoint;
  };
  return {absl::StrCat(any_v6 ? "ipv6:" : "ipv4:", absl::StrJoin(endpoints, ",", in_one_family)),
          Destination::Kind::kBalanced};
}

}  // namespace primd::internal
