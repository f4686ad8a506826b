// Takes each request to a replica that can answer it.
//
// At first all go by the front: the address that the user gave, which gRPC or a proxy may balance.
// The client dials the address in a handle only once it knows that the front leads to other
// replicas too. So a lone server needs no address that its clients can reach, as behind a tunnel.
#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "client/cpp/routing/link.h"
#include "client/cpp/routing/releases.h"
#include "client/cpp/transport/target.h"

namespace primd::internal {

// What a client knows of the replicas, and its links to them. Thread-safe.
class Router {
 public:
  Router(std::shared_ptr<Dialer> dialer, Target target, int connections);
  ~Router();

  Link& front() { return front_; }
  // The front, unless the replica that advertises this address is followed.
  Link& LinkTo(const std::string& address);
  // Has LinkTo lead straight there. An error if the client may not dial that.
  absl::Status Follow(const std::string& address);
  // The same check alone.
  absl::Status CheckMayDial(const std::string& address);
  // For an address that a server has given as its own, and so is more than a handle's word.
  void Vouch(const std::string& address);
  bool follows(const std::string& address) { return &LinkTo(address) != &front_; }

  // Looks the target up now, rather than in a few seconds. It blocks.
  void Resolve();
  // What the target stands for now, or nothing if it has never stood for several.
  std::vector<std::string> replica_endpoints() const;
  // The listed replicas that have no address yet, as a pod has none while it is replaced.
  std::vector<std::string> Unresolved();
  bool knows_several() const;

  // The address of the one server that the front leads to. It is empty until that has advertised
  // the very address that the client dials, or its port on this network, which shows that no proxy
  // stands between them.
  std::string only_server() const;
  void NoteAnswerFrom(const v1::GetInfoResponse& server);
  // True until a server has said that it saves nothing.
  bool may_save() const { return may_save_; }
  // How many replicas the servers say that the target's one name stands for.
  uint32_t expected_replicas() const { return expected_replicas_; }
  void NoteFacts(const v1::GetInfoResponse& server);

  // Where unnamed arrays go, so that they can be used together. Empty until there is one.
  std::string home() const;
  // Vouches for the address, makes it the home unless there is one, and returns the home.
  std::string Settle(const std::string& address);
  void Unsettle(const std::string& address);
  // Where the client's shared memory is, which stays there even if the home moves. Else the home.
  std::string sharer() const;
  // Also makes it the home.
  void ShareWith(const std::string& address);

  Releases& releases() { return releases_; }
  // Waits for the calls in flight and their callbacks.
  void AwaitIdle();

 private:
  void KeepResolving(const std::stop_token& stop);

  const std::shared_ptr<Dialer> dialer_;
  std::mutex resolving_;  // Guards the target.
  Target target_;
  const bool has_names_;
  const bool is_local_;
  const std::string given_;
  const int connections_;
  mutable std::mutex mutex_;
  std::vector<std::string> endpoints_;
  bool had_several_;
  Link front_;
  std::map<std::string, Link> followed_;
  std::set<std::string> vouched_;
  std::string home_;
  std::string sharer_;
  std::string only_server_;
  std::atomic<bool> may_save_ = true;
  std::atomic<uint32_t> expected_replicas_ = 1;
  Releases releases_{*this};
  std::jthread resolver_;
};

// For a call that no one waits for.
CallSettings InBackground();

}  // namespace primd::internal
