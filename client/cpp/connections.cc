#include "connections.h"

#include <grpcpp/grpcpp.h>

#include "absl/strings/cord.h"

namespace primd {
namespace {

constexpr const char* kReasonKey = "primd-reason";

// Longer timeouts mean none, and would overflow the clock.
constexpr std::chrono::years kLongestTimeout(100);

}  // namespace

std::string ReasonOf(const absl::Status& status) {
  return std::string(status.GetPayload(kReasonKey).value_or(absl::Cord()));
}

namespace internal {

Terms::Terms(const CallOptions& options) : stop(options.stop), progress(options.progress) {
  if (options.timeout && *options.timeout < kLongestTimeout) {
    deadline = std::chrono::system_clock::now() + *options.timeout;
  }
}

Terms Terms::Quietly() const {
  Terms quiet = *this;
  quiet.progress = nullptr;
  return quiet;
}

std::shared_ptr<Stub> Connect(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);  // The server holds responses to its own limit.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // Or all would share one socket.
  return v1::PrimdService::NewStub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
}

Connections::Connections(const std::string& address, int count) {
  for (int i = 0; i < count; ++i) stubs_.push_back(Connect(address));
}

void Connections::AwaitIdle() {
  std::unique_lock lock(mutex_);
  idle_.wait(lock, [this] { return in_flight_.empty(); });
}

void Connections::AwaitStarted() {
  std::unique_lock lock(mutex_);
  idle_.wait(lock,
             [this, next = turn_] { return in_flight_.empty() || *in_flight_.begin() >= next; });
}

absl::Status ToStatus(const v1::Failure& failure) {
  const auto code = static_cast<absl::StatusCode>(failure.code());
  absl::Status status(code == absl::StatusCode::kOk ? absl::StatusCode::kUnknown : code,
                      failure.message());
  status.SetPayload(kReasonKey, absl::Cord(failure.reason()));
  return status;
}

absl::Status ToStatus(const grpc::Status& from, const grpc::ClientContext& context) {
  absl::Status status(static_cast<absl::StatusCode>(from.error_code()), from.error_message());
  const auto& trailers = context.GetServerTrailingMetadata();
  if (const auto reason = trailers.find(kReasonKey); reason != trailers.end()) {
    status.SetPayload(kReasonKey, absl::Cord({reason->second.data(), reason->second.size()}));
  }
  return status;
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

}  // namespace internal
}  // namespace primd
