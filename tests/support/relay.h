#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <string>
#include <thread>

#include "base/descriptor.h"

namespace primd::test {

// Passes TCP connections on to a port on loopback, and stalls or cuts them when told to.
class Relay {
 public:
  explicit Relay(int server_port);

  const std::string& address() const { return address_; }

  // Lets so many more bytes through to the server.
  void AllowOnly(uint64_t bytes) { allowance_ = bytes; }
  bool stalled() const { return allowance_ == 0; }
  void AwaitStall() const;
  // Keeps back all that the server sends.
  void HoldResponses() { holding_ = true; }
  // Lets everything flow again.
  void Resume();
  // Closes the connections that it has, and resumes for new ones.
  void Cut();
  // The same, after an HTTP/2 GOAWAY that admits to having seen every call, or none, and the
  // bytes of `then`. No response may be half passed on.
  void CutAfterGoaway(bool admits, const std::string& then = "");
  // Greets so many new connections with a GOAWAY, and leaves them open.
  void TurnAway(int connections) { to_turn_away_ = connections; }
  int left_to_turn_away() const { return to_turn_away_; }

 private:
  static constexpr uint64_t kUnlimited = std::numeric_limits<int64_t>::max();

  void Serve(const std::stop_token& stop, int server_port);

  Descriptor listener_;
  std::string address_;
  std::atomic<uint64_t> allowance_ = kUnlimited;
  std::atomic<bool> holding_ = false;
  std::atomic<bool> cutting_ = false;
  std::string last_words_;  // `cutting_` guards them.
  std::atomic<int> to_turn_away_ = 0;
  std::jthread thread_;
};

// A plain TCP connection to a port on loopback.
Descriptor ConnectToPort(int port);
int PortOf(const std::string& address);

}  // namespace primd::test
