#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace primd::internal {

// What a channel is opened to.
struct Destination {
  enum class Kind : uint8_t {
    kAsGiven,   // The user's own words, which lead to one server as far as the client can tell.
    kReplica,   // One of several.
    kBalanced,  // Several, among which gRPC deals calls.
  };
  static Destination Replica(const std::string& address) {
    return {"dns:///" + address, Kind::kReplica};
  }
  // The target without gRPC's scheme, for messages.
  std::string Address() const;
  bool operator==(const Destination&) const = default;

  std::string target;  // In gRPC's syntax.
  Kind kind = Kind::kAsGiven;
};

bool IsHostAndPort(const std::string& address);
// By its spelling alone, since what a name stands for can change.
bool IsLoopback(const std::string& address);

// The address that a client was given, and the servers that it stands for.
//
// The client looks hosts up itself. gRPC would take only one, would not say what it found, and
// looks again only when a connection fails, so it would never find a replica that was added.
class Target {
 public:
  static absl::StatusOr<Target> Parse(const std::string& address, bool through_proxy = false);

  const std::string& given() const { return given_; }
  // Whether nothing that is sent to it can leave this machine.
  bool is_local() const;

  // The name that every replica's certificate must have, unless the user chose one.
  std::string host() const;
  // Whether Resolve may give another answer later.
  bool has_names() const;

  // Numeric HOST:PORT, sorted. It blocks. It is empty for one of gRPC's other kinds of target.
  // A host that cannot be looked up keeps the addresses that it had.
  std::vector<std::string> Resolve();
  // The members of a list that Resolve has never found.
  std::vector<std::string> Unresolved() const;
  // Where calls go that any of these endpoints can answer.
  Destination FrontOf(const std::vector<std::string>& endpoints) const;

 private:
  std::string given_;
  bool through_proxy_ = false;        // Which then looks the host up.
  std::vector<std::string> entries_;  // HOST:PORT.
  std::map<std::string, std::vector<std::string>> found_;
};

}  // namespace primd::internal
