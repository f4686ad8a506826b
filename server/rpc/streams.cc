// The life of a stream. Two roles pass from thread to thread, and one thread at most has each.
//
//   The reader takes a message, and admits its requests while the window has room. The next one
//   is parsed meanwhile, and gRPC's flow control holds back the rest.
//   The writer sends what has been answered, and frees its part of the window once it has left.
//   Answers pile up during a write, and make the next message. So there is no timer.
//
// A request is in `running_`, `answered_` or `leaving_`. The call finishes when the reader has
// ended, no one is writing and the window is empty, so nothing refers to it by then.

#include "server/rpc/streams.h"

#include <grpcpp/alarm.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "base/status_macros.h"
#include "server/rpc/credentials.h"
#include "server/rpc/fields.h"
#include "server/rpc/wire.h"

namespace primd::rpc {
namespace {

using engine::Clock;
using engine::Draining;
using engine::Load;
using errors::Error;
using errors::Reason;
using Share = tenants::Pool::Share;

// Larger messages are no quicker, and keep their first response waiting.
constexpr uint64_t kMessageBytes = 256 << 10;
// Room for a response's field number and length.
constexpr uint64_t kFramingBytes = 8;
// Results whose size the data decides cannot wait for room. They may overrun the window this far.
constexpr uint64_t kWindowsForGrowth = 4;
// A request that has failed holds no reservation. So a stream admits so many at a time, and none
// while so many failures have yet to leave.
constexpr uint64_t kMostFailures = 256;

void RunOnGrpcThread(std::function<void()> work) {
  // The alarm must outlive both Set and the start of its callback, which may come first.
  const auto alarm = std::make_shared<grpc::Alarm>();
  alarm->Set(gpr_inf_past(GPR_CLOCK_MONOTONIC),
             [held = alarm, work = std::move(work)](bool /*expired*/) mutable {
               work();
               held.reset();
             });
}

absl::Status CheckMessage(const v1::StreamRequest& message, uint64_t most) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(message, "the message"));
  const uint64_t count = std::max(message.requests_size(), message.cancel_tags_size());
  if (count <= most) return absl::OkStatus();
  return Error(Reason::kLimitExceeded, "the message has ", count,
               " requests or cancellations; max_stream_requests is ", most);
}

}  // namespace

class Streams::Call final : public Reactor {
 public:
  Call(Streams& streams, grpc::CallbackServerContext& context, const tenants::Tenant& tenant,
       Share place)
      : streams_(streams),
        backend_(streams.backend_),
        context_(context),
        tenant_(tenant),
        window_(backend_.stream_window(tenant)),
        tally_(streams.series_, tenant),
        place_(std::move(place)) {}

  void Start() {
    Lock lock(mutex_);
    v1::StreamLimits& limits = *news_.emplace().mutable_limits();
    limits.set_max_message_bytes(backend_.limits.max_message_bytes);
    limits.set_max_requests(backend_.limits.max_stream_requests);
    StartRead(&read_);
    Proceed(std::move(lock));
  }

  void Drain() {
    Lock lock(mutex_);
    if (!news_) news_.emplace();
    news_->set_draining(true);
    draining_ = true;
    Proceed(std::move(lock));
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  class Request final : public TaggedCall {
   public:
    Request(Call& call, v1::TaggedRequest& message)
        : TaggedCall(call.backend_, call.tenant_, message, call.arrival_), call_(call) {}

    void Finish(const absl::StatusOr<engine::Execution>& execution) override {
      Answer(execution);
      call_.OnAnswered(*this, execution.ok() && execution->batch_size > 1);
    }

    absl::Status MayGrowTo(uint64_t total) override {
      PRIMD_RETURN_IF_ERROR(call_.Grow(bytes(), total));
      set_bytes(total);
      return absl::OkStatus();
    }

    std::list<Request>::iterator place;

   private:
    Call& call_;
  };
  using Requests = std::list<Request>;

  enum class Reader : uint8_t { kIdle, kAdmitting, kStalled, kEnded };
  struct Arrival {
    std::optional<absl::Status> ending;  // If no more is to be read.
    Clock::time_point time;
    Share room;
  };

  // A message that waits for the window counts at its size in memory, which is slow to find.
  void Stall() {
    reader_ = Reader::kStalled;
    absl::Status status;
    if (!std::exchange(weighed_, true)) status = room_.GrowTo(message_.SpaceUsedLong());
    if (next_ && !next_->ending && !std::exchange(next_weighed_, true))
      status.Update(next_->room.GrowTo(incoming_.SpaceUsedLong()));
    if (status.ok()) return;
    End(status);
    if (!next_) return;
    v1::StreamRequest().Swap(&incoming_);
    next_.reset();
  }

  bool MayAdmit() const { return HasRoom(held_) && failures_ < kMostFailures; }

  bool HasRoom(Load held) const {
    return held.requests < window_.requests && held.bytes < window_.bytes;
  }

  absl::Status Grow(uint64_t from, uint64_t to) {
    const uint64_t most = kWindowsForGrowth * window_.bytes;
    const std::scoped_lock lock(mutex_);
    if (held_.bytes - from >= most) {
      return Error(Reason::kQueueFull, "the stream has ", held_.bytes,
                   " bytes unanswered, and may have ", most, "; a retry may help");
    }
    held_.bytes += to - from;
    return absl::OkStatus();
  }

  void End(const absl::Status& status) {
    reader_ = Reader::kEnded;
    ending_ = status;
    v1::StreamRequest().Swap(&message_);
    room_ = Share();
  }

  void OnReadDone(bool ok) override {
    Arrival arrival{std::nullopt, Clock::now(), {backend_.transport.buffered_bytes, tenant_}};
    if (!ok) {
      arrival.ending = absl::OkStatus();
    } else if (const absl::Status status = Receive(arrival.room); !status.ok()) {
      arrival.ending = status;
      read_.Clear();
      v1::StreamRequest().Swap(&incoming_);
    }
    Lock lock(mutex_);
    next_ = std::move(arrival);
    const bool waits = reader_ == Reader::kIdle || reader_ == Reader::kStalled;
    if (waits && !finished_) Admit(std::move(lock));
  }

  absl::Status Receive(Share& room) {
    // A stream does not outlive its credentials. Its client may well have new ones by now.
    const absl::StatusOr<const tenants::Tenant*> tenant = TenantOf(backend_.guard, context_);
    if (!tenant.ok() || *tenant != &tenant_) {
      return errors::WithRetryHint(
          Error(Reason::kUnauthenticated, "the stream's token has been withdrawn"),
          std::chrono::milliseconds(1));
    }
    PRIMD_RETURN_IF_ERROR(room.GrowTo(read_.Length()));
    PRIMD_RETURN_IF_ERROR(Parse(read_, incoming_));
    return CheckMessage(incoming_, backend_.limits.max_stream_requests);
  }

  // Makes the message that has arrived the one to admit, or else ends the reading.
  void TurnToNext(Arrival next) {
    if (next.ending) {
      End(*next.ending);
      return;
    }
    message_.Swap(&incoming_);
    arrival_ = next.time;
    admitted_ = 0;
    room_ = std::move(next.room);
    weighed_ = std::exchange(next_weighed_, false);
    StartRead(&read_);
    if (message_.cancel_tags().empty()) return;
    const absl::flat_hash_set<uint64_t> tags(message_.cancel_tags().begin(),
                                             message_.cancel_tags().end());
    for (Request& request : running_) {
      if (tags.contains(request.tag())) request.Cancel();
    }
  }

  // Only gRPC's reactions call it, and the call outlives each.
  void Admit(Lock lock) {
    reader_ = Reader::kAdmitting;
    while (reader_ == Reader::kAdmitting) {
      const bool has_more = admitted_ < message_.requests_size();
      if (broken_) {
        reader_ = Reader::kEnded;
      } else if (has_more && MayAdmit()) {
        AdmitSome(lock);
      } else if (has_more) {
        Stall();
      } else if (next_) {
        TurnToNext(*std::move(next_));
        next_.reset();
      } else {
        reader_ = Reader::kIdle;
        room_ = Share();
      }
    }
    Proceed(std::move(lock));
  }

  void AdmitSome(Lock& lock) {
    const Load before = held_;
    const bool draining = draining_;
    lock.unlock();
    Load load = before;
    Requests fresh;
    std::vector<engine::Job*> planned;
    std::vector<std::pair<Request*, absl::Status>> refused;
    while (admitted_ < message_.requests_size() && HasRoom(load) && fresh.size() < kMostFailures) {
      Request& request = fresh.emplace_back(*this, *message_.mutable_requests(admitted_++));
      request.place = std::prev(fresh.end());
      if (absl::Status status = draining ? Draining() : request.Translate(); status.ok()) {
        planned.push_back(&request);
      } else {
        refused.emplace_back(&request, std::move(status));
      }
      load = {load.requests + 1, load.bytes + request.bytes()};
    }
    lock.lock();
    held_.requests += load.requests - before.requests;
    held_.bytes += load.bytes - before.bytes;
    if (broken_) std::ranges::for_each(fresh, &Request::Cancel);
    running_.splice(running_.end(), fresh);
    lock.unlock();

    backend_.fleet.Submit(planned);
    for (const auto& [request, status] : refused) request->Finish(status);
    lock.lock();
  }

  void OnAnswered(Request& request, bool one_of_many) {
    Lock lock(mutex_);
    answered_.splice(answered_.end(), running_, request.place);
    failures_ += request.response().has_failure() ? 1 : 0;
    if (std::exchange(writing_, true)) return;
    lock.unlock();
    if (one_of_many) {  // Sending is slow, and the lane has more answers to hand over.
      RunOnGrpcThread([this] { Write(); });
    } else {
      Write();
    }
  }

  // Takes up the writer's role if it is free, to send news or to finish.
  void Proceed(Lock lock) {
    if (finished_ || writing_ || !(news_ || IsOver())) return;
    writing_ = true;
    lock.unlock();
    Write();
  }

  bool IsOver() const {
    const bool ended = reader_ == Reader::kEnded || (draining_ && reader_ == Reader::kIdle);
    return ended && held_.requests == 0;
  }

  // For the writer, who gives up the role unless a write has started.
  void Write() {
    Lock lock(mutex_);
    while (news_ || !ready_.empty() || !answered_.empty()) {
      ready_.splice(ready_.end(), answered_);
      if (news_) outgoing_ = *news_;
      news_.reset();
      const bool broken = broken_;
      lock.unlock();
      Pack();
      if (!broken) {
        grpc::ByteBuffer bytes = Serialize(outgoing_);
        written_.Swap(&bytes);
        StartWrite(&written_);
        return;
      }
      Release(lock);
    }
    writing_ = false;
    finished_ = IsOver();
    if (!finished_) return;
    const absl::Status status = ending_.value_or(Draining());
    lock.unlock();
    place_ = Share();  // First, since the client may open another as soon as it hears.
    Finish(Ending(status, context_));
  }

  void Pack() {
    const uint64_t most = std::min(kMessageBytes, backend_.limits.max_message_bytes / 2);
    const Clock::time_point now = Clock::now();
    for (uint64_t bytes = 0; !ready_.empty();) {
      Request& request = ready_.front();
      bytes += request.response().ByteSizeLong() + kFramingBytes;
      if (bytes > most && !leaving_.empty()) break;
      request.CountIn(tally_, now);
      leaving_bytes_ += request.bytes();
      outgoing_.add_responses()->Swap(&request.response());
      leaving_.splice(leaving_.end(), ready_, ready_.begin());
    }
    tally_.Record();
  }

  struct Sent {
    Requests requests;
    v1::StreamResponse message;
  };

  // Takes what has left out of the window, and takes the lock.
  Sent Release(Lock& lock) {
    Sent sent{std::exchange(leaving_, {}), std::exchange(outgoing_, {})};
    // First, or the requests that take their places in the window could find the queue full.
    engine::Admission::Reservation room;
    for (Request& request : sent.requests) room.Join(request.TakeReservation());
    room = {};
    const uint64_t failures =
        std::ranges::count_if(sent.message.responses(), &v1::TaggedResponse::has_failure);
    lock.lock();
    failures_ -= failures;
    held_ = {held_.requests - sent.requests.size(), held_.bytes - std::exchange(leaving_bytes_, 0)};
    return sent;
  }

  void OnWriteDone(bool ok) override {
    written_.Clear();
    Lock lock(mutex_, std::defer_lock);
    Sent sent = Release(lock);
    if (!ok) Break();
    const bool resumes = reader_ == Reader::kStalled && MayAdmit();
    if (resumes) reader_ = Reader::kAdmitting;
    lock.unlock();
    Write();
    sent = {};  // Only now, so that the next message need not wait for it.
    if (resumes) Admit(Lock(mutex_));
  }

  void OnCancel() override {
    Lock lock(mutex_);
    Break();
    Proceed(std::move(lock));
  }

  // No one is left to answer.
  void Break() {
    broken_ = true;
    ending_ = Error(Reason::kCancelled, "the stream was cancelled");
    std::ranges::for_each(running_, &Request::Cancel);
    if (reader_ == Reader::kStalled) reader_ = Reader::kEnded;
  }

  void OnDone() override {
    {
      const std::scoped_lock lock(streams_.mutex_);
      streams_.open_.erase(this);
    }
    delete this;
  }

  Streams& streams_;
  const Backend& backend_;
  grpc::CallbackServerContext& context_;
  const tenants::Tenant& tenant_;
  const Load window_;

  // The reader's.
  grpc::ByteBuffer read_;
  v1::StreamRequest incoming_;
  v1::StreamRequest message_;
  Share room_;  // For `message_`.
  Clock::time_point arrival_;
  int admitted_ = 0;
  bool weighed_ = false;  // Whether Stall has charged for `message_`, and for `incoming_`.
  bool next_weighed_ = false;

  // The writer's.
  Requests ready_;  // Answered, and taken from `answered_`.
  Requests leaving_;
  uint64_t leaving_bytes_ = 0;
  v1::StreamResponse outgoing_;
  grpc::ByteBuffer written_;
  StreamTally tally_;
  Share place_;  // Among the open streams.

  std::mutex mutex_;  // Guards the rest.
  Requests running_;
  Requests answered_;
  Load held_;              // By all its requests.
  uint64_t failures_ = 0;  // Among those that are answered.
  std::optional<v1::StreamResponse> news_;
  std::optional<absl::Status> ending_;  // If the client, or its fault, ended the reading.
  Reader reader_ = Reader::kIdle;
  std::optional<Arrival> next_;  // Once `incoming_` has been read.
  bool writing_ = false;
  bool draining_ = false;
  bool broken_ = false;
  bool finished_ = false;
};

Streams::Reactor* Streams::Open(grpc::CallbackServerContext& context) {
  const absl::StatusOr<const tenants::Tenant*> tenant = TenantOf(backend_.guard, context);
  if (!tenant.ok()) return Refuse(tenant.status(), nullptr, context);
  absl::StatusOr<Share> place = backend_.transport.streams.Take(**tenant, 1);
  if (!place.ok()) return Refuse(place.status(), *tenant, context);
  const std::scoped_lock lock(mutex_);
  if (draining_) return Refuse(Draining(), *tenant, context);
  auto* call = new Call(*this, context, **tenant, *std::move(place));  // gRPC owns it.
  open_.insert(call);
  call->Start();
  return call;
}

Streams::Reactor* Streams::Refuse(const absl::Status& status, const tenants::Tenant* tenant,
                                  grpc::CallbackServerContext& context) const {
  class Refusal final : public Reactor {
    void OnDone() override { delete this; }
  };
  series_[v1::TaggedRequest::OPERATION_NOT_SET].RecordFailure({}, status, tenant);
  auto* refusal = new Refusal;  // gRPC owns it.
  refusal->Finish(Ending(status, context));
  return refusal;
}

void Streams::Drain() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(draining_, true)) std::ranges::for_each(open_, &Call::Drain);
}

}  // namespace primd::rpc
