#include "server/protocol/session.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "base/contract.h"
#include "base/status_macros.h"

namespace primd::protocol {
namespace {

using engine::Draining;
using engine::Submitter;
using errors::Error;
using errors::Reason;

// Room for a response's field number and length.
constexpr uint64_t kFramingBytes = 8;

}  // namespace

Session::Session(const Backend& backend, const StreamMetrics::Series& series, Transport& transport,
                 const tenants::Tenant& tenant, tenants::Pool::Share place)
    : backend_(backend),
      transport_(transport),
      tenant_(tenant),
      metrics_(series),
      place_(std::move(place)),
      inbox_(backend, tenant),
      window_(backend.stream_window(tenant)) {
  v1::StreamLimits& limits = *notice_.emplace().mutable_limits();
  limits.set_max_message_bytes(backend_.limits.max_message_bytes);
  limits.set_max_requests(backend_.limits.max_stream_requests);
}

void Session::Start() {
  transport_.StartReceive();
  Write();
}

void Session::Drain() {
  Lock lock(mutex_);
  if (!notice_) notice_.emplace();
  notice_->set_draining(true);
  draining_ = true;
  WriteIfDue(std::move(lock));
}

void Session::OnClientGone() {
  Lock lock(mutex_);
  Break();
  WriteIfDue(std::move(lock));
}

void Session::Break() {
  broken_ = true;
  ending_ = Error(Reason::kCancelled, "the stream was cancelled");
  std::ranges::for_each(running_, &Request::Cancel);
  if (reader_ == Reader::kStalled) reader_ = Reader::kEnded;
}

// The reader.

Inbox::Arrival Session::Parse(MessageBytes bytes) {
  // A stream does not outlive its credentials. Its client may well have new ones by now.
  const absl::StatusOr<const tenants::Tenant*> tenant = transport_.Identify();
  if (tenant.ok() && *tenant == &tenant_) return inbox_.Parse(bytes);
  return {.ending = errors::WithRetryHint(
              Error(Reason::kUnauthenticated,
                    "the stream's credentials have been withdrawn, or have expired"),
              std::chrono::milliseconds(1))};
}

void Session::OnReceived(Inbox::Arrival arrival) {
  Lock lock(mutex_);
  inbox_.Put(std::move(arrival));
  const bool waits = reader_ == Reader::kIdle || reader_ == Reader::kStalled;
  if (waits && !closed_) Admit(std::move(lock));
}

// Only the transport's calls lead here, and the session outlives each.
void Session::Admit(Lock lock) {
  reader_ = Reader::kAdmitting;
  while (reader_ == Reader::kAdmitting) {
    if (broken_) {
      reader_ = Reader::kEnded;
    } else if (inbox_.has_request() && window_.has_room()) {
      AdmitSome(lock);
    } else if (inbox_.has_request()) {
      Stall();
    } else if (inbox_.has_next()) {
      TakeNextMessage();
    } else {
      reader_ = Reader::kIdle;
      inbox_.FreeRoom();
    }
  }
  WriteIfDue(std::move(lock));
}

// Planning is slow, so it runs without the lock, against a copy of the window.
void Session::AdmitSome(Lock& lock) {
  Window window = window_;
  const bool draining = draining_;
  // gRPC's threads may not wait, and a client with calls in flight may have more on their way.
  const bool is_lone = transport_.is_local() && window_.empty();
  lock.unlock();

  Requests fresh;
  uint64_t bytes = 0;
  std::vector<engine::Job*> planned;
  std::vector<std::pair<Request*, absl::Status>> refused;
  while (inbox_.has_request() && window.has_room() && fresh.size() < Window::kMostFailures) {
    Request& request = fresh.emplace_back(*this, inbox_.TakeRequest());
    request.position = std::prev(fresh.end());
    if (absl::Status status = draining ? Draining() : request.Translate(); status.ok()) {
      planned.push_back(&request);
    } else {
      refused.emplace_back(&request, std::move(status));
    }
    window.Add({1, request.bytes()});
    bytes += request.bytes();
  }

  lock.lock();
  window_.Add({fresh.size(), bytes});
  if (broken_) std::ranges::for_each(fresh, &Request::Cancel);
  running_.splice(running_.end(), fresh);
  lock.unlock();

  backend_.fleet.Submit(planned, is_lone ? Submitter::kMayRunIt : Submitter::kNeverWaits);
  for (const auto& [request, status] : refused) request->Finish(status);
  lock.lock();
}

void Session::TakeNextMessage() {
  if (const std::optional<absl::Status> ending = inbox_.Advance()) {
    EndReading(*ending);
    return;
  }
  transport_.StartReceive();
  if (inbox_.cancel_tags().empty()) return;
  const absl::flat_hash_set<uint64_t> tags(inbox_.cancel_tags().begin(),
                                           inbox_.cancel_tags().end());
  for (Request& request : running_) {
    if (tags.contains(request.tag())) request.Cancel();
  }
}

void Session::Stall() {
  reader_ = Reader::kStalled;
  if (const absl::Status status = inbox_.ChargeForWaiting(); !status.ok()) EndReading(status);
}

void Session::EndReading(const absl::Status& status) {
  reader_ = Reader::kEnded;
  ending_ = status;
}

// A request, while the engine has it.

Session::Request::Request(Session& session, v1::TaggedRequest& message)
    : TaggedCall(session.backend_, session.tenant_, message, session.inbox_.arrival_time()),
      session_(session) {
  set_local(session.transport_.is_local());
}

absl::Status Session::Request::MayGrowTo(uint64_t total) {
  const std::scoped_lock lock(session_.mutex_);
  PRIMD_RETURN_IF_ERROR(session_.window_.Grow(bytes(), total));
  set_bytes(total);
  return absl::OkStatus();
}

void Session::Request::Finish(const absl::StatusOr<engine::Execution>& execution) {
  Answer(execution);
  session_.OnAnswered(*this, execution.ok() && execution->batch_size > 1);
}

// The writer.

void Session::OnAnswered(Request& request, bool one_of_many) {
  Lock lock(mutex_);
  answered_.splice(answered_.end(), running_, request.position);
  if (request.response().has_failure()) window_.CountFailure();
  if (std::exchange(writing_, true)) return;
  lock.unlock();
  if (one_of_many) {  // Sending is slow, and the lane has more answers to hand over.
    transport_.Defer([this] { Write(); });
  } else {
    Write();
  }
}

// Takes up the writer's role if it is free, to send a notice or to close.
void Session::WriteIfDue(Lock lock) {
  if (closed_ || writing_ || !(notice_ || IsOver())) return;
  writing_ = true;
  lock.unlock();
  Write();
}

bool Session::IsOver() const {
  const bool ended = reader_ == Reader::kEnded || (draining_ && reader_ == Reader::kIdle);
  return ended && window_.empty();
}

// Gives up the writer's role, unless a send is under way when it returns.
void Session::Write() {
  Requests sent;  // Freed last, without the lock. The session may be gone by then.
  Lock lock(mutex_);
  while (HasMoreToSend()) {
    ready_.splice(ready_.end(), answered_);
    if (notice_) outgoing_ = *notice_;
    notice_.reset();
    const bool broken = broken_;
    lock.unlock();
    Pack();
    if (!broken && !transport_.StartSend(outgoing_)) return;
    sent = Release(lock);
    if (!broken && (HasMoreToSend() || MayResume())) {  // This may be a lane, which must get away.
      lock.unlock();
      transport_.Defer([this] { OnSent(true); });  // With nothing more to release.
      return;
    }
  }
  writing_ = false;
  closed_ = IsOver();
  if (!closed_) return;
  const absl::Status status = ending_.value_or(Draining());
  lock.unlock();
  place_ = {};  // First, since the client may open another stream as soon as it hears.
  transport_.Close(status);
}

void Session::Pack() {
  const uint64_t most = std::min(kStreamMessageBytes, backend_.limits.max_message_bytes / 2);
  const engine::Clock::time_point now = engine::Clock::now();
  for (uint64_t bytes = 0; !ready_.empty();) {
    Request& request = ready_.front();
    bytes += request.response().ByteSizeLong() + kFramingBytes;
    if (bytes > most && !leaving_.empty()) break;
    request.CountIn(metrics_, now);
    leaving_bytes_ += request.bytes();
    outgoing_.mutable_responses()->UnsafeArenaAddAllocated(&request.response());
    leaving_.splice(leaving_.end(), ready_, ready_.begin());
  }
  metrics_.Record();
}

// Takes what has left out of the window, and takes the lock.
Session::Requests Session::Release(Lock& lock) {
  const uint64_t failures =
      std::ranges::count_if(outgoing_.responses(), &v1::TaggedResponse::has_failure);
  outgoing_.mutable_responses()->UnsafeArenaExtractSubrange(0, outgoing_.responses_size(), nullptr);
  outgoing_.Clear();
  Requests sent = std::exchange(leaving_, {});
  // First, or the requests that take their places in the window could find the queue full.
  engine::Admission::Reservation room;
  for (Request& request : sent) room.Join(request.TakeReservation());
  room = {};
  lock.lock();
  window_.Remove({sent.size(), std::exchange(leaving_bytes_, 0)}, failures);
  return sent;
}

void Session::OnSent(bool ok) {
  Lock lock(mutex_, std::defer_lock);
  Requests sent = Release(lock);
  if (!ok) Break();
  const bool resumes = MayResume();
  if (resumes) reader_ = Reader::kAdmitting;
  lock.unlock();
  Write();
  sent.clear();  // Only now, so that the next message need not wait for it.
  if (resumes) Admit(Lock(mutex_));
}

}  // namespace primd::protocol
