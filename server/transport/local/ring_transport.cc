#include "server/transport/local/ring_transport.h"

#include <array>
#include <atomic>
#include <tuple>
#include <utility>

#include "base/packet_socket.h"
#include "base/rings.h"
#include "server/protocol/fields.h"

namespace primd::local {
namespace {

// How long a client may pause amid a message, whose room others could use. And how long it has to
// make room for the status that ends its stream.
constexpr std::chrono::seconds kLongestPause(5);

absl::Status Halted() {
  return errors::WithRetryHint(
      errors::Error(errors::Reason::kDeadlineExceeded, "the client has paused amid a message for ",
                    kLongestPause.count(), " seconds"),
      std::chrono::milliseconds(1));
}

// The thread that answers a request puts what fits of the message in the ring. The poller's thread
// does all else, and alone calls the session.
// NOLINTNEXTLINE(misc-multiple-inheritance): one object is both, so they share one lifetime.
class RingTransport final : public protocol::Transport,
                            public Polled,
                            public std::enable_shared_from_this<RingTransport> {
 public:
  RingTransport(RingClient client, const protocol::Backend& backend, Poller& poller)
      : client_(std::move(client)),
        backend_(backend),
        poller_(poller),
        rings_(client_.memory.get(), Rings::End::kServer,
               [this] { SendByte(client_.socket, kBellPacket); }) {}

  void Open(protocol::Sessions& sessions) {
    absl::StatusOr<protocol::Sessions::Handle> session = sessions.Open(*this);
    if (session.ok()) {
      session_ = *std::move(session);
      session_->Start();
    } else {
      Close(session.status());
      sending_ = Sending::kLast;  // At once, since Advance has no session to call.
    }
  }

 private:
  enum class Sending : uint8_t { kNothing, kMessage, kLast };

  // From the session.

  bool is_local() const override { return true; }

  absl::StatusOr<const tenants::Tenant*> Identify() override {
    const auto& [token, subject, certificate] = client_.credentials;
    return backend_.guard.Identify({token, subject, certificate});
  }

  void StartReceive() override {
    Defer([this] { receiving_ = true; });
  }

  bool StartSend(const v1::StreamResponse& message) override {
    if (Put(message, /*last=*/false)) return true;
    Defer([this] { sending_ = Sending::kMessage; });
    return false;
  }

  void Close(const absl::Status& status) override {
    v1::Failure ending;
    if (!status.ok()) protocol::SetFailure(status, ending);
    Put(ending, /*last=*/true);
    Defer([this] { sending_ = Sending::kLast; });
  }

  void Defer(std::function<void()> work) override {
    poller_.Post(shared_from_this(), std::move(work));
  }

  // Returns whether all of it fitted in the ring.
  bool Put(const google::protobuf::Message& message, bool last) {
    const absl::StatusOr<bool> whole = errors::UnlessOutOfMemory([&] {
      const std::span room = rings_.Compose(message.ByteSizeLong(), last);
      std::ignore =
          message.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(room.data()));
      return rings_.Send();
    });
    if (!whole.ok()) gone_ = true;
    return whole.value_or(false);
  }

  // From the poller.

  const Descriptor& socket() const override { return client_.socket; }
  void Abandon() override { gone_ = true; }
  Clock::time_point deadline() const override { return deadline_; }
  bool finished() const override { return finished_; }

  bool ReadSocket() override {
    const std::optional<char> packet = ReceiveByte(client_.socket);
    if (packet == kPingPacket) SendByte(client_.socket, kBellPacket);
    return packet.has_value();
  }

  void AskForBell() override {
    if (receiving_) rings_.AskForBellOnData();
    if (sending_ != Sending::kNothing) rings_.AskForBellOnRoom();
  }

  bool Advance() override {
    if (sending_ == Sending::kLast) return SayLastWords();
    const bool gone = gone_;
    if (gone && !std::exchange(told_of_going_, true)) session_->OnClientGone();
    const bool sent = sending_ == Sending::kMessage && FinishSending(gone);
    return (receiving_ && Receive(gone)) || sent || gone != gone_;
  }

  bool SayLastWords() {
    if (!std::exchange(closing_, true)) deadline_ = Clock::now() + kLongestPause;
    session_ = nullptr;
    rings_.DropReceived();
    room_ = {};
    finished_ = gone_ || rings_.Send().value_or(true) || Clock::now() >= deadline_;
    return finished_;
  }

  bool FinishSending(bool gone) {
    const absl::StatusOr<bool> sent = gone ? true : rings_.Send();
    if (!sent.ok()) gone_ = true;
    if (!sent.value_or(false)) return false;
    sending_ = Sending::kNothing;
    session_->OnSent(!gone);
    return true;
  }

  bool Receive(bool gone) {
    const uint64_t before = rings_.taken();
    absl::StatusOr<bool> whole = gone ? true : errors::UnlessOutOfMemory([this] {
      return rings_.Receive([this](uint64_t bytes) {
        room_ = {backend_.pools.buffered_bytes, session_->tenant()};
        return protocol::Inbox::MakeRoom(backend_, bytes, room_);
      });
    });
    if (!whole.value_or(true)) {
      if (room_.amount() == 0) return rings_.taken() != before;
      if (rings_.taken() != before) {
        deadline_ = Clock::now() + kLongestPause;
        return true;
      }
      if (Clock::now() < deadline_) return false;
      whole = Halted();
    }

    deadline_ = Clock::time_point::max();
    receiving_ = false;
    room_ = {};  // The session takes its own.
    protocol::Inbox::Arrival arrival{.ending = whole.status()};
    if (absl::IsDataLoss(whole.status())) {
      arrival.ending = errors::Error(errors::Reason::kInvalidValue, whole.status().message());
    } else if (whole.ok() && !gone && !rings_.received_last()) {
      arrival = session_->Parse(std::array{rings_.received()});
    }
    rings_.DropReceived();
    session_->OnReceived(std::move(arrival));
    return true;
  }

  const RingClient client_;
  const protocol::Backend& backend_;
  Poller& poller_;
  Rings rings_;
  std::atomic<bool> gone_ = false;

  // The poller's own.
  bool receiving_ = false;
  Sending sending_ = Sending::kNothing;
  protocol::Sessions::Handle session_;
  tenants::Pool::Share room_;  // For the message that is coming in.
  Clock::time_point deadline_ = Clock::time_point::max();
  bool told_of_going_ = false;
  bool closing_ = false;
  bool finished_ = false;
};

}  // namespace

void ServeRings(RingClient client, const protocol::Backend& backend, protocol::Sessions& sessions,
                Poller& poller) {
  const auto transport = std::make_shared<RingTransport>(std::move(client), backend, poller);
  poller.Post(transport, [&sessions, &opened = *transport] { opened.Open(sessions); });
}

}  // namespace primd::local
