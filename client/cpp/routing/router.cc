#include "client/cpp/routing/router.h"

#include <algorithm>
#include <chrono>

#include "base/packet_socket.h"
#include "base/status_macros.h"

namespace primd::internal {
namespace {

constexpr std::chrono::seconds kResolvePeriod(5);
constexpr std::chrono::seconds kBackgroundTimeout(3);

}  // namespace

CallSettings InBackground() { return CallSettings({.timeout = kBackgroundTimeout}); }

Router::Router(std::shared_ptr<Dialer> dialer, Target target, int connections)
    : dialer_(std::move(dialer)),
      target_(std::move(target)),
      has_names_(target_.has_names()),
      is_local_(target_.is_local()),
      given_(target_.FrontOf({}).Address()),
      connections_(connections),
      endpoints_(target_.Resolve()),
      had_several_(endpoints_.size() > 1),
      front_(dialer_, target_.FrontOf(endpoints_), connections, endpoints_.size()) {
  if (has_names_) resolver_ = std::jthread(std::bind_front(&Router::KeepResolving, this));
}

Router::~Router() {
  releases_.StopTimer();
  AwaitIdle();
}

void Router::KeepResolving(const std::stop_token& stop) {
  std::condition_variable_any sleep;
  std::unique_lock lock(mutex_);
  while (!sleep.wait_for(lock, stop, kResolvePeriod, [&] { return stop.stop_requested(); })) {
    lock.unlock();
    Resolve();
    lock.lock();
  }
}

void Router::Resolve() {
  if (!has_names_) return;
  const std::scoped_lock one_at_a_time(resolving_);
  std::vector<std::string> found = target_.Resolve();
  if (found == endpoints_) return;  // Only this function writes them.
  if (found.size() > 1)
    Follow(sharer()).IgnoreError();  // No answer would show the way to a region.
  front_.Redirect(target_.FrontOf(found));
  const std::scoped_lock lock(mutex_);
  had_several_ |= found.size() > 1;
  endpoints_ = std::move(found);
}

Link& Router::LinkTo(const std::string& address) {
  const std::scoped_lock lock(mutex_);
  const auto found = followed_.find(address);
  return found == followed_.end() ? front_ : found->second;
}

absl::Status Router::Follow(const std::string& address) {
  PRIMD_RETURN_IF_ERROR(CheckMayDial(address));
  const std::scoped_lock lock(mutex_);
  followed_.try_emplace(address, dialer_, Destination::Replica(address), connections_);
  return absl::OkStatus();
}

absl::Status Router::CheckMayDial(const std::string& address) {
  if (!IsHostAndPort(address)) return absl::InvalidArgumentError("the address is not HOST:PORT");
  const std::scoped_lock lock(mutex_);
  const bool known = vouched_.contains(address) || std::ranges::count(endpoints_, address) != 0;
  return dialer_->Allow(address, /*trusted=*/is_local_ && known && IsLoopback(address));
}

void Router::Vouch(const std::string& address) {
  const std::scoped_lock lock(mutex_);
  vouched_.insert(address);
}

std::vector<std::string> Router::replica_endpoints() const {
  const std::scoped_lock lock(mutex_);
  return had_several_ ? endpoints_ : std::vector<std::string>();
}

std::vector<std::string> Router::Unresolved() {
  const std::scoped_lock lock(resolving_);
  return target_.Unresolved();
}

bool Router::knows_several() const {
  const std::scoped_lock lock(mutex_);
  return had_several_ || !followed_.empty();
}

std::string Router::only_server() const {
  const std::scoped_lock lock(mutex_);
  return had_several_ ? "" : only_server_;
}

void Router::NoteFacts(const v1::GetInfoResponse& server) {
  may_save_ = server.saves();
  // A replica's own name has several forms, which start alike.
  const auto first_label = [](const std::string& address) {
    return address.substr(0, address.find_first_of(".:"));
  };
  if (has_names_ && !is_local_ && target_.given().find(',') == std::string::npos &&
      first_label(given_) != first_label(server.address())) {
    expected_replicas_ = server.replicas();
  }
}

void Router::NoteAnswerFrom(const v1::GetInfoResponse& server) {
  NoteFacts(server);
  const std::string& address = server.address();
  // As for a sidecar, whose daemon advertises the pod's name. One that advertises another
  // loopback address is behind a proxy.
  const bool is_beside =
      is_local_ && !IsLoopback(address) &&
      given_.ends_with(address.substr(std::min(address.rfind(':'), address.size()))) &&
      server.node() == ThisNode();
  const std::scoped_lock lock(mutex_);
  if (endpoints_ == std::vector{address} || address == given_ ||
      (is_beside && endpoints_.size() == 1))
    only_server_ = address;
}

std::string Router::home() const {
  const std::scoped_lock lock(mutex_);
  return home_;
}

std::string Router::Settle(const std::string& address) {
  const std::scoped_lock lock(mutex_);
  if (home_ == address) return home_;
  vouched_.insert(address);
  if (home_.empty()) home_ = address;
  return home_;
}

void Router::Unsettle(const std::string& address) {
  const std::scoped_lock lock(mutex_);
  if (home_ == address) home_.clear();
}

std::string Router::sharer() const {
  const std::scoped_lock lock(mutex_);
  return sharer_.empty() ? home_ : sharer_;
}

void Router::ShareWith(const std::string& address) {
  const std::scoped_lock lock(mutex_);
  vouched_.insert(home_ = sharer_ = address);
}

// A call on one link can start one on another, so it goes round until none has started.
void Router::AwaitIdle() {
  for (size_t before = SIZE_MAX, started = 0; started != before;) {
    releases_.PostAll();
    before = std::exchange(started, front_.AwaitIdle());
    std::unique_lock lock(mutex_);
    for (auto& [address, link] : followed_) {
      lock.unlock();
      started += link.AwaitIdle();
      lock.lock();
    }
  }
}

}  // namespace primd::internal
