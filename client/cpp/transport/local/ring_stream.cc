#include "client/cpp/transport/local/ring_stream.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/packet_socket.h"
#include "client/cpp/transport/await.h"
#include "client/cpp/types/errors.h"

namespace primd::internal {
namespace {

// A server that is silent for so long is pinged, and after as long again is given up.
constexpr std::chrono::milliseconds kPingTime(6000);

absl::Status NoAnswer(absl::string_view cause) {
  return absl::UnavailableError(absl::StrCat("no daemon answers on the local path: ", cause));
}

}  // namespace

RingStream::RingStream(Descriptor socket, std::shared_ptr<std::byte> memory, Waker& waker)
    : socket_(std::move(socket)),
      memory_(std::move(memory)),
      waker_(waker),
      rings_(memory_.get(), Rings::End::kClient, [this] { SendByte(socket_, kBellPacket); }) {
  NoteSignOfLife();
}

void RingStream::StartReceive(v1::StreamResponse& message) {
  receiving_ = &message;
  waker_.Wake();
}

bool RingStream::StartSend(const v1::StreamRequest& message, bool alone) {
  const std::span room = rings_.Compose(message.ByteSizeLong());
  std::ignore = message.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(room.data()));
  if (rings_.Send().value_or(false) && alone) return true;
  LeaveSendingToServe();
  return false;
}

void RingStream::StartSendingEnd() {
  rings_.Compose(0, /*last=*/true);
  LeaveSendingToServe();
}

void RingStream::LeaveSendingToServe() {
  sending_ = true;
  waker_.Wake();
}

void RingStream::Cancel() {
  cancelled_ = true;
  waker_.Wake();
}

void RingStream::Close() {
  closed_ = true;
  waker_.Wake();
}

absl::Status RingStream::Serve(Transport::Stream::Listener& listener) {
  static Spinner spinner;
  const auto advance = [&] { return Advance(listener); };
  while (!closed_) {
    if (advance() || spinner.Until(advance)) continue;
    if (receiving_ != nullptr) rings_.AskForBellOnData();
    if (sending_) rings_.AskForBellOnRoom();
    if (!advance()) waker_.SleepIn([this] { Sleep(); });
  }
  shutdown(socket_.get(), SHUT_RDWR);  // To close would not do, since a forked child may have it.
  return ending_.value_or(absl::OkStatus());
}

// Returns whether there was anything to do.
bool RingStream::Advance(Transport::Stream::Listener& listener) {
  bool busy = waker_.TakeWake();
  if (cancelled_ && !ending_) ending_ = absl::CancelledError("the stream was cancelled");
  if (sending_) {
    const absl::StatusOr<bool> sent = ending_ ? true : rings_.Send();
    if (!sent.ok()) Break(sent.status().message());
    if (sent.value_or(true)) {
      sending_ = false;
      listener.OnSent(!ending_);
      busy = true;
    }
  }
  if (v1::StreamResponse* const message = receiving_) {
    const uint64_t before = rings_.taken();
    const bool whole = !ending_ && Receive(*message);
    busy |= rings_.taken() != before;
    if (!whole && !ending_) return busy;
    receiving_ = nullptr;
    listener.OnReceived(whole);
    busy = true;
  }
  return busy;
}

// What the server wrote before it hung up still counts.
bool RingStream::Receive(v1::StreamResponse& message) {
  const absl::StatusOr<bool> whole = rings_.Receive([](uint64_t) { return absl::OkStatus(); });
  if (!whole.value_or(false)) {
    if (!whole.ok()) Break(whole.status().message());
    if (hung_up_) Break("it hung up");
    return false;
  }
  const auto parse = [bytes = rings_.received()](google::protobuf::Message& into) {
    return into.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
  };
  if (v1::Failure last; rings_.received_last() && parse(last)) {
    ending_ = last.code() == 0 ? absl::OkStatus() : ToStatus(last);
  } else if (rings_.received_last() || !parse(message)) {
    Break("it sent what is no message");
  }
  rings_.DropReceived();
  return !ending_;
}

void RingStream::Sleep() {
  if (std::exchange(taken_, rings_.taken()) != rings_.taken()) NoteSignOfLife();
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(patience_ends_ - Clock::now());
  std::array<pollfd, 2> watched = {
      {{waker_.descriptor().get(), POLLIN, 0}, {hung_up_ ? -1 : socket_.get(), POLLIN, 0}}};
  if (poll(watched.data(), watched.size(), static_cast<int>(std::max<int64_t>(left.count(), 0))) <
      0)
    return;
  if (watched[0].revents != 0) waker_.Drain();
  if (watched[1].revents != 0) {
    NoteSignOfLife();
    hung_up_ = !ReceiveByte(socket_);
  } else if (left.count() <= 0) {
    if (!std::exchange(pinged_, true)) {
      SendByte(socket_, kPingPacket);
    } else if (!ending_) {
      broke_ = true;
      ending_ = AfterSilence(NoAnswer("it is silent"));
    }
    patience_ends_ = Clock::now() + kPingTime;
  }
}

void RingStream::NoteSignOfLife() {
  pinged_ = false;
  patience_ends_ = Clock::now() + kPingTime;
}

void RingStream::Break(absl::string_view cause) {
  if (ending_) return;
  broke_ = true;
  ending_ = NoAnswer(cause);
}

}  // namespace primd::internal
