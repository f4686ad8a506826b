#include "primd/client.h"

#include <grpcpp/grpcpp.h>

#include <condition_variable>
#include <cstddef>
#include <future>
#include <limits>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "messages.h"
#include "primd/v1/service.grpc.pb.h"

namespace primd {
namespace {

using Stub = v1::PrimdService::StubInterface;
using AsyncStub = Stub::async_interface;

template <typename Request, typename Response>
using Method = void (AsyncStub::*)(grpc::ClientContext*, const Request*, Response*,
                                   std::function<void(grpc::Status)>);

constexpr const char* kReasonKey = "primd-reason";

// The most that protobuf can serialise.
constexpr size_t kMaxRequestBytes = std::numeric_limits<int>::max();

// Longer timeouts mean none, and would overflow the clock.
constexpr std::chrono::years kLongestTimeout(100);

absl::Status ToStatus(const grpc::Status& from, const grpc::ClientContext& context) {
  absl::Status status(static_cast<absl::StatusCode>(from.error_code()), from.error_message());
  const auto& trailers = context.GetServerTrailingMetadata();
  if (const auto reason = trailers.find(kReasonKey); reason != trailers.end()) {
    status.SetPayload(kReasonKey, absl::Cord({reason->second.data(), reason->second.size()}));
  }
  return status;
}

// Turns `start(callback)` into a blocking call.
template <typename Result, typename Start>
absl::StatusOr<Result> Await(Start start) {
  // Shared, because the waiter may wake and return while set_value is still running.
  const auto promise = std::make_shared<std::promise<absl::StatusOr<Result>>>();
  std::future future = promise->get_future();
  start([promise](absl::StatusOr<Result> result) { promise->set_value(std::move(result)); });
  return future.get();
}

}  // namespace

class Client::Connections {
 public:
  Connections(const std::string& address, int count) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);  // The server holds responses to its own limit.
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // Or all would share one socket.
    for (int i = 0; i < count; ++i) {
      stubs_.push_back(v1::PrimdService::NewStub(
          grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments)));
    }
  }

  ~Connections() {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [this] { return in_flight_ == 0; });
  }

  template <typename Request, typename Response, typename Result>
  void Start(Method<Request, Response> method, Request request, Callback<Result> done,
             const CallOptions& options) {
    if (request.ByteSizeLong() > kMaxRequestBytes) {
      done(absl::ResourceExhaustedError(absl::StrCat("the request has ", request.ByteSizeLong(),
                                                     " bytes; no message can carry more than ",
                                                     kMaxRequestBytes)));
      return;
    }
    struct Call {
      grpc::ClientContext context;
      Request request;
      Response response;
      Callback<Result> done;
      std::optional<std::stop_callback<std::function<void()>>> on_stop;
    };
    auto* call = new Call{{}, std::move(request), {}, std::move(done), {}};  // Finish owns it.
    if (options.timeout && *options.timeout < kLongestTimeout) {
      call->context.set_deadline(std::chrono::system_clock::now() + *options.timeout);
    }
    call->on_stop.emplace(options.stop, [call] { call->context.TryCancel(); });

    const auto finish = [this, call](const grpc::Status& status) {
      std::unique_ptr<Call> owned(call);
      call->done(status.ok() ? wire::ToResult(call->response) : ToStatus(status, call->context));
      owned.reset();
      Leave();
    };
    (Enter().async()->*method)(&call->context, &call->request, &call->response, finish);
  }

 private:
  Stub& Enter() {
    const std::scoped_lock lock(mutex_);
    ++in_flight_;
    return *stubs_[turn_++ % stubs_.size()];
  }

  void Leave() {
    const std::scoped_lock lock(mutex_);
    if (--in_flight_ == 0) idle_.notify_all();
  }

  std::vector<std::unique_ptr<Stub>> stubs_;
  std::mutex mutex_;
  std::condition_variable idle_;
  size_t in_flight_ = 0;
  size_t turn_ = 0;
};

absl::StatusOr<Client> Client::Connect(const std::string& address, const ClientOptions& options) {
  if (address.empty()) {
    return absl::InvalidArgumentError("the server's address is empty; it must be HOST:PORT");
  }
  if (options.connections < 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("connections is ", options.connections, "; it must be at least 1"));
  }
  return Client(std::make_unique<Connections>(address, options.connections));
}

Client::Client(std::unique_ptr<Connections> connections) : connections_(std::move(connections)) {}
Client::Client(Client&& other) noexcept = default;
Client& Client::operator=(Client&& other) noexcept = default;
Client::~Client() = default;

absl::StatusOr<ServerInfo> Client::GetInfo(const CallOptions& call) const {
  return Await<ServerInfo>([&](Callback<ServerInfo> done) {
    connections_->Start<v1::GetInfoRequest, v1::GetInfoResponse>(&AsyncStub::GetInfo, {},
                                                                 std::move(done), call);
  });
}

absl::StatusOr<ScanResult> Client::Scan(const Operand& input, const ScanOptions& options,
                                        const CallOptions& call) const {
  return Await<ScanResult>([&](const auto& done) { ScanAsync(input, options, done, call); });
}

absl::StatusOr<HistogramResult> Client::Histogram(const Operand& samples, const Bins& bins,
                                                  const HistogramOptions& options,
                                                  const CallOptions& call) const {
  return Await<HistogramResult>(
      [&](const auto& done) { HistogramAsync(samples, bins, options, done, call); });
}

absl::StatusOr<MemcpyResult> Client::Memcpy(const Operand& source, const ByteRanges& ranges,
                                            const MemcpyOptions& options,
                                            const CallOptions& call) const {
  return Await<MemcpyResult>(
      [&](const auto& done) { MemcpyAsync(source, ranges, options, done, call); });
}

void Client::ScanAsync(const Operand& input, const ScanOptions& options, Callback<ScanResult> done,
                       const CallOptions& call) const {
  connections_->Start<v1::ScanRequest, v1::ScanResponse>(
      &AsyncStub::Scan, wire::ToRequest(input, options), std::move(done), call);
}

void Client::HistogramAsync(const Operand& samples, const Bins& bins,
                            const HistogramOptions& options, Callback<HistogramResult> done,
                            const CallOptions& call) const {
  connections_->Start<v1::HistogramRequest, v1::HistogramResponse>(
      &AsyncStub::Histogram, wire::ToRequest(samples, bins, options), std::move(done), call);
}

void Client::MemcpyAsync(const Operand& source, const ByteRanges& ranges,
                         const MemcpyOptions& options, Callback<MemcpyResult> done,
                         const CallOptions& call) const {
  connections_->Start<v1::MemcpyRequest, v1::MemcpyResponse>(
      &AsyncStub::Memcpy, wire::ToRequest(source, ranges, options), std::move(done), call);
}

std::string ReasonOf(const absl::Status& status) {
  return std::string(status.GetPayload(kReasonKey).value_or(absl::Cord()));
}

}  // namespace primd
