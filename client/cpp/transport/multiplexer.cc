#include "client/cpp/transport/multiplexer.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/contract.h"
#include "client/cpp/types/errors.h"

namespace primd::internal {
namespace {

// Room for a request's tag, timeout, field number and length; and for one cancellation.
constexpr uint64_t kFramingBytes = 36;

// A whole stream goes to one replica, so on a connection that balances, each is soon replaced.
constexpr std::chrono::seconds kStreamTurn(1);

// A server has only so many streams, which blocking calls can do without.
constexpr std::chrono::seconds kIdleTime(10);

thread_local const Multiplexer* delivering = nullptr;

absl::Status Cancelled() { return absl::CancelledError("the call was cancelled"); }

}  // namespace

// One stream. The multiplexer's lock guards its public members. It deletes itself when it ends.
class Multiplexer::Stream final : public Transport::Stream::Listener {
 public:
  explicit Stream(Multiplexer& owner)
      : token_changes(owner.connection_.dialer().token_changes()),
        transport(owner.connection_.transport()),
        wire(transport->NewStream(owner.connection_.dialer().token(), *this)),
        owner_(owner) {
    wire->StartReceive(incoming_);
  }

  // Lends the request to the next message.
  void Add(std::shared_ptr<v1::TaggedRequest> request) {
    outgoing.mutable_requests()->UnsafeArenaAddAllocated(request.get());
    lent_.push_back(std::move(request));
  }

  // NOLINTNEXTLINE(misc-no-recursion): only once, since what OnSent flushes is not `alone`.
  void Send(bool alone) {
    if (wire->StartSend(outgoing, alone)) OnSent(true);
  }

  // Whether new calls should go on another.
  bool IsStale() const {
    if (token_changes != owner_.connection_.dialer().token_changes()) return true;
    return std::chrono::steady_clock::now() > opened + kStreamTurn && owner_.connection_.balances();
  }

  const uint64_t token_changes;
  const std::shared_ptr<Transport> transport;
  const std::unique_ptr<Transport::Stream> wire;
  std::optional<v1::StreamLimits> limits;        // Once the server has said them.
  std::chrono::steady_clock::time_point opened;  // When it did.
  v1::StreamRequest outgoing;
  bool writing = false;
  bool closed = false;  // To further writes.

 private:
  void OnReceived(bool ok) override {
    if (ok) {
      // The next message can be parsed while this one's callbacks run.
      v1::StreamResponse message;
      message.Swap(&incoming_);
      Lock lock(owner_.mutex_);
      wire->StartReceive(incoming_);
      owner_.OnMessage(std::move(lock), *this, message);
      return;
    }
    Lock lock(owner_.mutex_);
    closed = read_all_ = true;
    if (writing) return;
    lock.unlock();
    wire->Close();
  }

  void OnSent(bool ok) override {  // NOLINT(misc-no-recursion): see Send.
    outgoing.mutable_requests()->UnsafeArenaExtractSubrange(0, outgoing.requests_size(), nullptr);
    outgoing.Clear();
    lent_.clear();
    Lock lock(owner_.mutex_);
    writing = false;
    closed |= !ok;
    const bool last = read_all_;
    owner_.Flush(std::move(lock));
    if (last) wire->Close();
  }

  void OnEnd(const absl::Status& status) override {
    Multiplexer& owner = owner_;
    owner.OnEnd(*this,
                status.ok() ? absl::UnavailableError("the server ended the stream") : status);
    const std::scoped_lock lock(owner.mutex_);
    owner.streams_.erase(this);
    delete this;
    owner.changed_.notify_all();
  }

  Multiplexer& owner_;
  v1::StreamResponse incoming_;
  std::vector<std::shared_ptr<v1::TaggedRequest>> lent_;
  bool read_all_ = false;
};

Multiplexer::Multiplexer(Connection& connection, std::function<void(size_t)> on_finished)
    : connection_(connection),
      on_finished_(std::move(on_finished)),
      on_last_attempts_(connection.dialer().last_attempts(), [this] { EndPauses(); }) {}

Multiplexer::~Multiplexer() {
  Lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
  for (Stream* stream : streams_) stream->wire->Cancel();
  changed_.wait(lock, [this] { return streams_.empty(); });
  lock.unlock();
  if (watcher_.joinable()) watcher_.join();
}

bool Multiplexer::DeliversOnThisThread() const { return delivering == this; }

void Multiplexer::Start(std::shared_ptr<v1::TaggedRequest> request, uint64_t bytes,
                        const CallSettings& settings, std::unique_ptr<StreamedCall> call) {
  const uint64_t tag = ++last_tag_;
  request->set_tag(tag);
  if (!settings.traceparent.empty()) request->set_traceparent(settings.traceparent);
  Pending pending{std::move(request),
                  bytes + kFramingBytes + settings.traceparent.size(),
                  std::move(call),
                  settings.deadline,
                  settings.once ? Retries(0) : connection_.dialer().NewRetries(),
                  settings.may_bounce};
  if (settings.stop.stop_possible()) {
    pending.on_stop =
        std::make_unique<std::stop_callback<std::function<void()>>>(settings.stop, [this, tag] {
          const std::scoped_lock lock(mutex_);
          EndSoon(tag, Cancelled());
        });
  }
  Lock lock(mutex_);
  const Pending& added = pending_.emplace(tag, std::move(pending)).first->second;
  if (added.deadline != Clock::time_point::max()) WakeAt(expiries_, added.deadline, tag);
  if (settings.stop.stop_requested()) {
    EndSoon(tag, Cancelled());
    return;
  }
  kept_open_ |= !settings.may_bounce;
  if (!kept_open_ && idle_check_ == Clock::time_point::max())
    WakeAt(idle_check_ = Clock::now() + kIdleTime);
  unsent_.push_back(tag);
  if (!DeliversOnThisThread()) Flush(std::move(lock), /*alone=*/pending_.size() == 1);
}

void Multiplexer::Flush(Lock lock, bool alone) {  // NOLINT(misc-no-recursion): see Stream::Send.
  if (closing_ || (unsent_.empty() && cancels_.empty())) return;
  if (current_ == nullptr) {
    Stream* const opened = current_ = *streams_.insert(new Stream(*this)).first;
    lock.unlock();
    opened->wire->Open();
    return;
  }
  Stream& stream = *current_;
  if (stream.writing || stream.closed || !stream.limits) return;
  if (cancels_.empty() && stream.IsStale()) {
    EndSending(std::move(lock), stream);
    return;
  }
  Pack(stream, *stream.limits);
  if (stream.outgoing.requests().empty() && stream.outgoing.cancel_tags().empty()) return;
  stream.writing = true;
  lock.unlock();
  stream.Send(alone);
}

void Multiplexer::Pack(Stream& stream, const v1::StreamLimits& limits) {
  v1::StreamRequest& message = stream.outgoing;
  const uint64_t most_bytes = std::min(kStreamMessageBytes, limits.max_message_bytes());
  uint64_t bytes = 0;
  for (; !cancels_.empty() && bytes + kFramingBytes <= most_bytes &&
         std::cmp_less(message.cancel_tags_size(), limits.max_requests());
       cancels_.pop_back()) {
    message.add_cancel_tags(cancels_.back());
    bytes += kFramingBytes;
  }

  const Clock::time_point now = Clock::now();
  for (; !unsent_.empty() && std::cmp_less(message.requests_size(), limits.max_requests());
       unsent_.pop_front()) {
    const auto found = pending_.find(unsent_.front());
    if (found == pending_.end() || found->second.deadline <= now) continue;  // The watcher's.
    Pending& pending = found->second;
    if (pending.bytes > limits.max_message_bytes()) {
      // To send it would end the stream for all.
      const absl::Status refusal = absl::ResourceExhaustedError(
          absl::StrCat("the request has ", pending.bytes, " bytes; max_message_bytes is ",
                       limits.max_message_bytes()));
      EndSoon(unsent_.front(), Unsent(refusal));
      continue;
    }
    if (bytes != 0 && bytes + pending.bytes > most_bytes) break;
    bytes += pending.bytes;
    if (pending.deadline != Clock::time_point::max()) {
      pending.request->set_timeout_seconds(
          std::chrono::duration<double>(pending.deadline - now).count());
    }
    pending.sent_on = &stream;
    stream.Add(pending.request);
  }
}

void Multiplexer::OnMessage(Lock lock, Stream& stream, v1::StreamResponse& message) {
  if (message.has_limits()) {
    stream.limits = message.limits();
    stream.opened = std::chrono::steady_clock::now();
  }
  bool leaving = message.draining();
  std::vector<Finished> finished;
  finished.reserve(message.responses_size());
  for (v1::TaggedResponse& response : *message.mutable_responses()) {
    const auto found = pending_.find(response.tag());
    if (found == pending_.end()) continue;  // No one waits for it any more.
    absl::Status status = response.has_failure() ? ToStatus(response.failure()) : absl::OkStatus();
    if (!status.ok()) {
      leaving |= IsLeaving(status);
      if (RetryLater(found->first, found->second, status)) continue;
    }
    finished.push_back({Take(response.tag()), std::move(status), &response});
  }
  // Or they could go from one such stream to the next for ever.
  if (message.draining() && message.has_limits() && current_ == &stream)
    RefuseUnsent(Refusal(absl::StatusCode::kUnavailable, "DRAINING", "the server is shutting down",
                         std::chrono::milliseconds(1)),
                 finished);
  if (leaving) {
    Retire(stream);
    connection_.Abandon(stream.transport);
  }
  Deliver(std::move(lock), std::move(finished));
}

void Multiplexer::OnEnd(const Stream& stream, const absl::Status& status) {
  Lock lock(mutex_);
  std::vector<Finished> finished;
  if (current_ == &stream) RefuseUnsent(status, finished);
  Retire(stream);
  if (NeedsNewConnection(status)) connection_.Abandon(stream.transport);
  std::vector<uint64_t> lost;
  const absl::Status loss = WithoutUnsent(status);  // Calls go only on a stream that was answered.
  for (auto& [tag, pending] : pending_) {
    if (pending.sent_on == &stream && !RetryLater(tag, pending, loss)) lost.push_back(tag);
  }
  for (const uint64_t tag : lost) {
    const Pending& pending = pending_.at(tag);
    const absl::Status verdict = pending.ending.ok() ? pending.retries.verdict() : pending.ending;
    finished.push_back({Take(tag), verdict});
  }
  Deliver(std::move(lock), std::move(finished));
}

void Multiplexer::Retire(const Stream& stream) {
  if (current_ != &stream) return;
  current_ = nullptr;
  cancels_.clear();
}

// The server still answers what it has. The next stream opens when this send is done.
void Multiplexer::EndSending(Lock lock, Stream& stream) {
  Retire(stream);
  stream.writing = stream.closed = true;
  lock.unlock();
  stream.wire->StartSendingEnd();
}

// For when the stream that they were waiting for will not take them.
void Multiplexer::RefuseUnsent(const absl::Status& status, std::vector<Finished>& finished) {
  for (const uint64_t tag : std::exchange(unsent_, {})) {
    const auto found = pending_.find(tag);
    if (found == pending_.end() || !found->second.ending.ok()) continue;  // The watcher's.
    Pending& pending = found->second;
    // A stream says which requests a server that stops has not started, and an RPC may not.
    const bool stays = connection_.AwaitsRestart(status, *pending.request) ||
                       (pending.retries.made_any() && IsAbsent(status));
    if (pending.may_bounce && !stays) {
      finished.push_back({Take(tag), Unsent(status)});
    } else if (!RetryLater(tag, pending, status)) {
      const absl::Status verdict = pending.retries.verdict();
      finished.push_back({Take(tag), verdict});
    }
  }
}

bool Multiplexer::RetryLater(uint64_t tag, Pending& pending, const absl::Status& failure) {
  if (!connection_.dialer().retrying()) pending.retries.Stop();
  const auto* sent = pending.sent_on == nullptr ? nullptr : pending.request.get();
  const std::optional<Clock::time_point> when = pending.retries.After(
      failure, sent, pending.deadline, connection_.AwaitsRestart(failure, *pending.request));
  if (!when) return false;
  if (pending.request.use_count() > 1)  // A write still holds it.
    pending.request = std::make_shared<v1::TaggedRequest>(*pending.request);
  pending.sent_on = nullptr;
  pending.paused = true;
  WakeAt(pauses_, *when, tag);
  return true;
}

Multiplexer::Pending Multiplexer::Take(uint64_t tag) {
  Pending pending = std::move(pending_.extract(tag).mapped());
  if (pending.deadline != Clock::time_point::max()) expiries_.erase({pending.deadline, tag});
  return pending;
}

void Multiplexer::Deliver(Lock lock, std::vector<Finished> finished) {
  const size_t count = finished.size();
  if (count != 0) {
    lock.unlock();
    const Multiplexer* const outer = std::exchange(delivering, this);
    for (auto& [taken, status, response] : finished) {
      const Pending pending = std::move(taken);  // The next callback's call can reuse its memory.
      status.ok() ? pending.call->Succeed(*response) : pending.call->Fail(status);
    }
    delivering = outer;
    lock.lock();
  }
  Flush(std::move(lock));
  if (count != 0) on_finished_(count);
}

// Has the watcher finish the call.
void Multiplexer::EndSoon(uint64_t tag, const absl::Status& status) {
  const auto found = pending_.find(tag);
  if (found == pending_.end()) return;
  found->second.ending.Update(status);
  expiries_.erase({found->second.deadline, tag});
  found->second.deadline = Clock::time_point();
  WakeAt(expiries_, found->second.deadline, tag);
}

void Multiplexer::WakeAt(Agenda& agenda, Clock::time_point time, uint64_t tag) {
  agenda.emplace_hint(agenda.end(), time, tag);
  WakeAt(time);
}

void Multiplexer::WakeAt(Clock::time_point time) {
  if (!watcher_.joinable()) watcher_ = std::thread([this] { Watch(); });
  if (time < watcher_wakes_) changed_.notify_all();
  watcher_wakes_ = std::min(watcher_wakes_, time);
}

bool Multiplexer::ResumeDue(Clock::time_point now) {
  bool any = false;
  for (; !pauses_.empty() && pauses_.begin()->first <= now; pauses_.erase(pauses_.begin())) {
    const auto found = pending_.find(pauses_.begin()->second);
    if (found == pending_.end()) continue;
    found->second.paused = false;
    unsent_.push_back(found->first);
    any = true;
  }
  return any;
}

std::vector<Multiplexer::Finished> Multiplexer::TakeExpired(Clock::time_point now) {
  std::vector<Finished> expired;
  while (!expiries_.empty() && expiries_.begin()->first <= now) {
    const uint64_t tag = expiries_.begin()->second;
    Pending pending = Take(tag);
    if (current_ != nullptr && pending.sent_on == current_) cancels_.push_back(tag);
    absl::Status status = pending.ending;
    status.Update(absl::DeadlineExceededError("the call's deadline has passed"));
    expired.push_back({std::move(pending), status});
  }
  return expired;
}

void Multiplexer::EndPauses() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [time, tag] : std::exchange(pauses_, {}))
    WakeAt(pauses_, Clock::time_point(), tag);
}

void Multiplexer::CloseIfIdle(Lock lock, Clock::time_point now) {
  const bool idle =
      std::exchange(tag_at_idle_check_, last_tag_.load()) == last_tag_ && pending_.empty();
  idle_check_ = idle || kept_open_ ? Clock::time_point::max() : now + kIdleTime;
  if (idle && !kept_open_ && current_ != nullptr && !current_->writing && !current_->closed)
    EndSending(std::move(lock), *current_);
}

void Multiplexer::Watch() {
  const auto next_of = [](const Agenda& agenda) {
    return agenda.empty() ? Clock::time_point::max() : agenda.begin()->first;
  };
  for (Lock lock(mutex_); !closing_;) {
    const Clock::time_point now = Clock::now();
    std::vector<Finished> expired = TakeExpired(now);
    if (ResumeDue(now) || !expired.empty()) {
      Deliver(std::move(lock), std::move(expired));
      lock = Lock(mutex_);
      continue;
    }
    if (now >= idle_check_) {
      CloseIfIdle(std::move(lock), now);
      lock = Lock(mutex_);
      continue;
    }
    watcher_wakes_ = std::min({next_of(expiries_), next_of(pauses_), idle_check_});
    if (watcher_wakes_ == Clock::time_point::max()) {
      changed_.wait(lock);
    } else {
      changed_.wait_until(lock, Clock::time_point(watcher_wakes_));
    }
  }
}

}  // namespace primd::internal
