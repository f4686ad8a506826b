#include "client/cpp/transport/grpc/grpc_transport.h"

#include <grpcpp/alarm.h>
#include <grpcpp/grpcpp.h>

#include <optional>
#include <utility>

#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/check.h"
#include "base/contract.h"
#include "client/cpp/transport/grpc/channels.h"
#include "client/cpp/types/errors.h"
#include "primd/v1/service.grpc.pb.h"

namespace primd::internal {
namespace {

using google::protobuf::Message;
using Rpc = v1::PrimdService::StubInterface::async_interface;
using OnStop = std::optional<std::stop_callback<std::function<void()>>>;

void Sign(grpc::ClientContext& context, const std::string& token) {
  if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
}

// Its words are gRPC's only sign that no server has seen a call. Any others mean "perhaps".
bool FoundNoSocket(absl::string_view message) {
  return absl::StartsWith(message, "failed to connect to all addresses") ||
         absl::StartsWith(message, "connections to all backends failing");
}

// A call that was seen may also tell of a GOAWAY, but only after how its connection broke.
bool FoundSocketClosing(absl::string_view message) {
  if (kGrpcRepeatsUnseenCalls) return false;
  message = absl::StripPrefix(message, "Stream removed (");
  return absl::StartsWith(message, "GOAWAY received") ||
         absl::StartsWith(message, "Transport closed (") ||
         absl::StrContains(message, "subchannel lost all connections");
}

absl::Status StatusOf(const grpc::Status& from, const grpc::ClientContext& context,
                      const std::string& address) {
  if (from.ok()) return absl::OkStatus();
  absl::Status status(static_cast<absl::StatusCode>(from.error_code()), from.error_message());
  // A refusal on the headers alone has no trailers of the server's own.
  if (absl::IsUnauthenticated(status)) status.SetPayload(kReasonKey, absl::Cord("UNAUTHENTICATED"));
  const auto& trailers = context.GetServerTrailingMetadata();
  for (const char* key : {kReasonKey, kRetryHintKey, kRequestIdKey}) {
    if (const auto found = trailers.find(key); found != trailers.end())
      status.SetPayload(key, absl::Cord({found->second.data(), found->second.size()}));
  }
  // gRPC cancels what reaches a server as it stops. A caller that cancels reports that itself.
  if (absl::IsCancelled(status) && ReasonOf(status).empty())
    status = absl::UnavailableError("it dropped the call");
  if (!absl::IsUnavailable(status) || !ReasonOf(status).empty()) return status;
  status = Reworded(status, absl::StrCat("no daemon answers at ", address, ": ", status.message()));
  if (FoundNoSocket(from.error_message())) return Unsent(status);
  return FoundSocketClosing(from.error_message()) ? TurnedAway(status) : status;
}

// One unary RPC. It deletes itself when it has finished.
class GrpcCall {
 public:
  GrpcCall(const std::string& address, const Message& request, Message& response,
           const Transport::Attempt& attempt, std::function<void(const absl::Status&)> done)
      : address_(address), request_(request), response_(response), done_(std::move(done)) {
    context_.set_deadline(attempt.deadline);
    Sign(context_, attempt.token);
    if (!attempt.traceparent.empty()) context_.AddMetadata(kTraceKey, attempt.traceparent);
    on_stop_.emplace(attempt.stop, [this] { context_.TryCancel(); });
  }

  void Start(Rpc& rpc, const std::string& client_id) {
    context_.AddMetadata(kClientKey, client_id);
    PRIMD_CHECK(
        Try(rpc, &Rpc::Scan) || Try(rpc, &Rpc::Histogram) || Try(rpc, &Rpc::Memcpy) ||
        Try(rpc, &Rpc::Select) || Try(rpc, &Rpc::Quantile) || Try(rpc, &Rpc::Run) ||
        Try(rpc, &Rpc::CreateArray) || Try(rpc, &Rpc::WriteArray) || Try(rpc, &Rpc::ReadArray) ||
        Try(rpc, &Rpc::GetArray) || Try(rpc, &Rpc::ListArrays) || Try(rpc, &Rpc::NameArray) ||
        Try(rpc, &Rpc::CreateTable) || Try(rpc, &Rpc::RenewArrays) || Try(rpc, &Rpc::DeleteArray) ||
        Try(rpc, &Rpc::ReleaseArrays) || Try(rpc, &Rpc::GetInfo) || Try(rpc, &Rpc::GetTicket) ||
        Try(rpc, &Rpc::AcceptCheckpoint) || Try(rpc, &Rpc::ShareArray));
  }

 private:
  // Starts the method, if it is the one that takes this request.
  template <typename Request, typename Response>
  bool Try(Rpc& rpc, void (Rpc::*method)(grpc::ClientContext*, const Request*, Response*,
                                         std::function<void(grpc::Status)>)) {
    if (request_.GetDescriptor() != Request::descriptor()) return false;
    (rpc.*method)(&context_, static_cast<const Request*>(&request_),
                  static_cast<Response*>(&response_),
                  [this](const grpc::Status& status) { Finish(status); });
    return true;
  }

  void Finish(const grpc::Status& end) {
    const absl::Status status = StatusOf(end, context_, address_);
    const auto done = std::move(done_);
    delete this;  // First, since the context holds the channel, and the client may end with `done`.
    done(status);
  }

  const std::string& address_;
  const Message& request_;
  Message& response_;
  std::function<void(const absl::Status&)> done_;
  grpc::ClientContext context_;
  OnStop on_stop_;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): one object is both, so they share one lifetime.
class GrpcStream final : public Transport::Stream,
                         grpc::ClientBidiReactor<v1::StreamRequest, v1::StreamResponse> {
 public:
  GrpcStream(const std::string& address, Rpc& rpc, const std::string& token, Listener& listener)
      : address_(address), listener_(listener) {
    Sign(context_, token);
    rpc.Stream(&context_, this);
    AddHold();  // For writes, which start outside its reactions.
  }

  void Open() override { StartCall(); }
  void StartReceive(v1::StreamResponse& message) override { StartRead(&message); }
  bool StartSend(const v1::StreamRequest& message, bool /*alone*/) override {
    StartWrite(&message);
    return false;
  }
  void StartSendingEnd() override { StartWritesDone(); }
  void Cancel() override { context_.TryCancel(); }
  void Close() override { RemoveHold(); }

 private:
  void OnReadDone(bool ok) override { listener_.OnReceived(ok); }
  void OnWriteDone(bool ok) override { listener_.OnSent(ok); }
  void OnWritesDoneDone(bool ok) override { listener_.OnSent(ok); }
  void OnDone(const grpc::Status& status) override {
    listener_.OnEnd(StatusOf(status, context_, address_));
  }

  const std::string& address_;
  Listener& listener_;
  grpc::ClientContext context_;
};

class GrpcTransport final : public Transport {
 public:
  GrpcTransport(const std::shared_ptr<grpc::Channel>& channel, std::string address,
                std::string client_id)
      : address_(std::move(address)), client_id_(std::move(client_id)), stub_(channel) {}

  void Call(const Message& request, Message& response, const Attempt& attempt,
            std::function<void(const absl::Status&)> done) override {
    (new GrpcCall(address_, request, response, attempt, std::move(done)))
        ->Start(*stub_.async(), client_id_);
  }

  std::unique_ptr<Stream> NewStream(const std::string& token, Stream::Listener& listener) override {
    return std::make_unique<GrpcStream>(address_, *stub_.async(), token, listener);
  }

  void RunAt(std::chrono::system_clock::time_point time, const std::stop_token& stop,
             std::function<void()> work) override {
    struct Pause {
      grpc::Alarm alarm;
      OnStop on_stop;
    };
    // It must outlive both this function and the start of the callback, which may come first.
    const auto pause = std::make_shared<Pause>();
    pause->alarm.Set(time, [held = pause, work = std::move(work)](bool /*expired*/) mutable {
      work();
      held.reset();
    });
    pause->on_stop.emplace(stop, [&alarm = pause->alarm] { alarm.Cancel(); });
  }

 private:
  const std::string address_;
  const std::string client_id_;
  v1::PrimdService::Stub stub_;
};

}  // namespace

std::shared_ptr<Transport> NewGrpcTransport(const std::shared_ptr<grpc::Channel>& channel,
                                            const std::string& address,
                                            const std::string& client_id) {
  return std::make_shared<GrpcTransport>(channel, address, client_id);
}

}  // namespace primd::internal
