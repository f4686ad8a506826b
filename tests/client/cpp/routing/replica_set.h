#pragma once

#include <gmock/gmock.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <set>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/support/outputs.h"

namespace primd::test {

// Three daemons on one port of three loopback addresses, as pods would be.
class ReplicaSet {
 public:
  static constexpr size_t kSize = 3;

  explicit ReplicaSet(Words flags = {}) : flags_(std::move(flags)) {
    for (size_t i = 0; i < kSize; ++i) Start(i);
  }

  static std::string host(size_t i) { return absl::StrCat("127.0.0.", i + 2); }
  const std::string& port() const { return port_; }
  std::string address(size_t i) const { return host(i) + ":" + port_; }
  Words addresses() const { return {address(0), address(1), address(2)}; }
  std::string list() const { return absl::StrJoin(addresses(), ","); }
  Daemon& operator[](size_t i) const { return *daemons_[i]; }

  size_t IndexOf(const std::string& advertised) const {
    const Words all = addresses();
    return std::ranges::find(all, advertised) - all.begin();
  }
  size_t OwnerOf(const Array& array) const { return IndexOf(array.handle().address); }
  // A client that knows of this one alone.
  Client Only(size_t i) const { return ValueOf(Client::Connect(address(i))); }

  void Start(size_t i) {
    Words flags = flags_;
    flags.push_back("--listen=" + address(i));
    daemons_[i] = std::make_unique<SharingDaemon>(flags);
    port_ = daemons_[i]->address().substr(host(i).size() + 1);
  }
  // Returns the exit status.
  int Stop(size_t i, int signal = SIGKILL) const {
    daemons_[i]->Signal(signal);
    const Exit exit = daemons_[i]->Wait();
    if (exit.status == EXIT_FAILURE) std::cerr << exit.output;  // Such as a sanitizer's report.
    return exit.status;
  }

 private:
  Words flags_;
  std::string port_ = "0";
  std::array<std::unique_ptr<SharingDaemon>, kSize> daemons_;
};

// Calls until each of so many replicas has answered, so that the balancer has them all in turn.
inline void AwaitReplicas(const Client& client, size_t count = ReplicaSet::kSize) {
  for (std::set<std::string> heard; heard.size() < count;) {
    if (const auto info = client.GetInfo(); info.ok()) heard.insert(info->address);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace primd::test
