// The daemon's side of one stream, whichever transport carries it.
//
// Two roles pass from thread to thread, and one thread at most has each.
//
//   The reader takes a message, and admits its requests while the window has room. The next one
//   is parsed meanwhile, and the transport holds back the rest.
//   The writer sends what has been answered, and frees its part of the window once it has left.
//   Answers pile up during a send, and make the next message. So there is no timer.
//
// The session closes when the reader has ended, no one is writing and the window is empty, so no
// request refers to it by then.
#pragma once

#include <cstdint>
#include <list>
#include <mutex>
#include <optional>

#include "absl/status/status.h"
#include "primd/v1/stream.pb.h"
#include "server/protocol/backend.h"
#include "server/protocol/inbox.h"
#include "server/protocol/stream_metrics.h"
#include "server/protocol/tagged_call.h"
#include "server/protocol/transport.h"
#include "server/protocol/window.h"

namespace primd::protocol {

// Thread-safe. Sessions::Open makes one.
class Session {
 public:
  // `place` is its share of the open streams.
  Session(const Backend& backend, const StreamMetrics::Series& series, Transport& transport,
          const tenants::Tenant& tenant, tenants::Pool::Share place);

  const tenants::Tenant& tenant() const { return tenant_; }

  // Tells the client the limits, and asks for its first message. Until then the session does not
  // call its transport.
  void Start();

  // A message comes in two calls, so that the transport can free its bytes between them.
  Inbox::Arrival Parse(MessageBytes bytes);
  void OnReceived(Inbox::Arrival arrival);
  // What the client has sent is still answered.
  void OnNoMoreMessages() { OnReceived({.ending = absl::OkStatus()}); }
  void OnSent(bool ok);
  // No one is left to answer. A receive or a send that is under way must still be ended.
  void OnClientGone();

  // Tells the client to move, and closes once it is owed nothing.
  void Drain();

 private:
  using Lock = std::unique_lock<std::mutex>;

  // It passes through `running_`, `answered_`, `ready_` and `leaving_`, and never moves in memory.
  class Request final : public TaggedCall {
   public:
    Request(Session& session, v1::TaggedRequest& message);
    void Finish(const absl::StatusOr<engine::Execution>& execution) override;
    absl::Status MayGrowTo(uint64_t total) override;

    std::list<Request>::iterator position;

   private:
    Session& session_;
  };
  using Requests = std::list<Request>;

  enum class Reader : uint8_t { kIdle, kAdmitting, kStalled, kEnded };

  // Those that take a Lock by value let go of it.
  void Admit(Lock lock);
  void AdmitSome(Lock& lock);
  void TakeNextMessage();
  void Stall();
  void EndReading(const absl::Status& status);
  void Break();

  void OnAnswered(Request& request, bool one_of_many);
  void WriteIfDue(Lock lock);
  void Write();
  void Pack();
  Requests Release(Lock& lock);
  bool HasMoreToSend() const { return notice_ || !ready_.empty() || !answered_.empty(); }
  bool MayResume() const { return reader_ == Reader::kStalled && window_.has_room(); }
  bool IsOver() const;

  const Backend& backend_;
  Transport& transport_;
  const tenants::Tenant& tenant_;

  // The writer's.
  Requests ready_;
  Requests leaving_;
  uint64_t leaving_bytes_ = 0;
  v1::StreamResponse outgoing_;  // It borrows the responses of those that are leaving.
  StreamMetrics metrics_;
  tenants::Pool::Share place_;

  std::mutex mutex_;  // Guards the rest, but that the reader takes requests without it.
  Inbox inbox_;
  Window window_;
  Requests running_;
  Requests answered_;
  std::optional<v1::StreamResponse> notice_;  // The limits, or that the daemon is draining.
  std::optional<absl::Status> ending_;        // If the client, or its fault, ended the reading.
  Reader reader_ = Reader::kIdle;
  bool writing_ = true;  // Start is the first writer.
  bool draining_ = false;
  bool broken_ = false;
  bool closed_ = false;
};

}  // namespace primd::protocol
