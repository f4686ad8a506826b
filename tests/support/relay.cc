#include "tests/support/relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>
#include <utility>
#include <vector>

#include "base/check.h"

namespace primd::test {
namespace {

using namespace std::string_view_literals;

constexpr int kPollMilliseconds = 2;

// HTTP/2 frames: a length, a type, flags, a stream, and what follows.
constexpr std::string_view kSettings = "\0\0\0\4\0\0\0\0\0"sv;
std::string Goaway(bool admits) {
  const std::string_view last_stream = admits ? "\x7f\xff\xff\xff"sv : "\0\0\0\0"sv;
  return std::string("\0\0\x08\7\0\0\0\0\0"sv).append(last_stream).append(4, '\0');
}

struct Link {
  Descriptor client;
  Descriptor server;
};

sockaddr_in Loopback(int port) { return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}}; }

Descriptor NewSocket() {
  Descriptor result(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(result.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  return result;
}

void Say(const Descriptor& to, std::string_view bytes) {
  send(to.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

// Moves up to `most` of the bytes that are ready. Closes the link if either end has.
uint64_t Pass(Link& link, const Descriptor& from, const Descriptor& to, uint64_t most) {
  std::array<char, 1 << 14> chunk{};
  if (most == 0 || !from.valid()) return 0;
  const ssize_t bytes = recv(from.get(), chunk.data(), std::min(chunk.size(), most), MSG_DONTWAIT);
  if (bytes < 0 && errno == EAGAIN) return 0;
  if (bytes > 0 && send(to.get(), chunk.data(), bytes, MSG_NOSIGNAL) == bytes) return bytes;
  link = {Descriptor(), Descriptor()};
  return 0;
}

}  // namespace

Descriptor ConnectToPort(int port) {
  Descriptor connection = NewSocket();
  const sockaddr_in to = Loopback(port);
  const bool made =
      connect(connection.get(), reinterpret_cast<const sockaddr*>(&to), sizeof(to)) == 0;
  return made ? std::move(connection) : Descriptor();
}

int PortOf(const std::string& address) { return std::stoi(address.substr(address.rfind(':') + 1)); }

Relay::Relay(int server_port) : listener_(NewSocket()) {
  sockaddr_in at = Loopback(0);
  socklen_t size = sizeof(at);
  auto* const generic = reinterpret_cast<sockaddr*>(&at);
  PRIMD_CHECK(bind(listener_.get(), generic, size) == 0 && listen(listener_.get(), 64) == 0 &&
              getsockname(listener_.get(), generic, &size) == 0);
  address_ = "127.0.0.1:" + std::to_string(ntohs(at.sin_port));
  thread_ = std::jthread([=, this](const std::stop_token& stop) { Serve(stop, server_port); });
}

void Relay::Serve(const std::stop_token& stop, int server_port) {
  std::vector<Descriptor> turned_away;
  for (std::vector<Link> links; !stop.stop_requested();) {
    if (cutting_) {
      for (const Link& link : links) Say(link.client, last_words_);
      last_words_.clear();
      links.clear();
      Resume();
      cutting_ = false;
    }
    uint64_t moved = 0;
    for (Link& link : links) {
      uint64_t allowed = allowance_;
      const uint64_t sent = Pass(link, link.client, link.server, allowed);
      allowance_.compare_exchange_strong(allowed, allowed - sent);  // Unless it has been set anew.
      moved += sent + Pass(link, link.server, link.client, holding_ ? 0 : kUnlimited);
    }
    pollfd knock{listener_.get(), POLLIN, 0};
    if (poll(&knock, 1, moved == 0 ? kPollMilliseconds : 0) <= 0) continue;
    Descriptor client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (to_turn_away_ > 0) {
      --to_turn_away_;
      Say(turned_away.emplace_back(std::move(client)), std::string(kSettings) + Goaway(true));
      continue;
    }
    Link link{std::move(client), ConnectToPort(server_port)};
    if (link.server.valid()) links.push_back(std::move(link));
  }
}

void Relay::AwaitStall() const {
  while (!stalled()) std::this_thread::yield();
}

void Relay::Resume() {
  allowance_ = kUnlimited;
  holding_ = false;
}

void Relay::CutAfterGoaway(bool admits, const std::string& then) {
  last_words_ = Goaway(admits) + then;
  Cut();
}

void Relay::Cut() {
  for (cutting_ = true; cutting_;) std::this_thread::yield();
}

}  // namespace primd::test
