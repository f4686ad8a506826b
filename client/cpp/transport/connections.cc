#include "client/cpp/transport/connections.h"

namespace primd::internal {

Connections::UnaryCall::UnaryCall(Connections& owner, const CallSettings& settings)
    : owner_(owner),
      turn_(owner.Enter()),
      connection_(owner.each_[turn_ % owner.each_.size()]),
      deadline_(settings.deadline),
      stop_(settings.stop),
      traceparent_(settings.traceparent),
      retries_(settings.once ? Retries(0) : connection_.dialer().NewRetries()) {}

void Connections::UnaryCall::Attempt() {
  transport_ = connection_.transport();
  transport_->Call(
      request(), response(), {connection_.dialer().token(), deadline_, stop_, traceparent_},
      [this](const absl::Status& status) { status.ok() ? Finish(status) : OnAnswer(status); });
}

void Connections::UnaryCall::OnAnswer(const absl::Status& status) {
  if (NeedsNewConnection(status)) connection_.Abandon(transport_);
  if (!connection_.dialer().retrying()) retries_.Stop();
  if (stop_.stop_requested()) {
    Finish(absl::CancelledError("the call was cancelled"));
  } else if (const auto when = retries_.After(status, &request(), deadline_,
                                              connection_.AwaitsRestart(status, request()))) {
    Pause(*when);
  } else {
    Finish(retries_.verdict());
  }
}

void Connections::UnaryCall::Pause(Retries::Time until) {
  std::stop_source end;
  const auto end_now = [end]() mutable { end.request_stop(); };
  ends_pause_[0].emplace(stop_, end_now);
  ends_pause_[1].emplace(connection_.dialer().last_attempts(), end_now);
  transport_->RunAt(until, end.get_token(), [this] { Attempt(); });
}

void Connections::UnaryCall::Finish(const absl::Status& status) {
  Connections& owner = owner_;
  const size_t turn = turn_;
  Deliver(status);
  delete this;
  owner.Leave(turn);
}

Connections::Connections(const std::shared_ptr<const Dialer>& dialer,
                         const Destination& destination, int count) {
  for (int i = 0; i < count; ++i) each_.emplace_back(dialer, destination);
}

size_t Connections::AwaitIdle() {
  std::unique_lock lock(mutex_);
  idle_.wait(lock, [this] { return in_flight_.empty(); });
  return turn_;
}

absl::Status Connections::AwaitStarted(const CallSettings& settings) {
  std::unique_lock lock(mutex_);
  const auto ended = [this, next = turn_] {
    return in_flight_.empty() || *in_flight_.begin() >= next;
  };
  if (ended()) return absl::OkStatus();
  settings.Wait(lock, idle_, [&] { return ended() || !settings.CheckWanted().ok(); });
  return ended() ? absl::OkStatus() : settings.CheckWanted();
}

size_t Connections::Enter() {
  const std::scoped_lock lock(mutex_);
  in_flight_.insert(in_flight_.end(), turn_);
  return turn_++;
}

void Connections::Leave(size_t turn) {
  const std::scoped_lock lock(mutex_);
  in_flight_.erase(turn);
  idle_.notify_all();
}

}  // namespace primd::internal
