// The life of a call that goes through an engine.
//
//   a gRPC thread   StartCall parses and plans the request, and refuses it or submits it
//   any thread      OnCancel sets the job's flag, and nothing else
//   a lane          Finish fills the response and hands it to gRPC
//   a gRPC thread   OnDone, once the response has left, destroys the call and frees its reservation
//
// Only Finish ends a call, and the engine calls it exactly once.
#pragma once

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/contract.h"
#include "base/status_macros.h"
#include "server/engine/engine.h"
#include "server/metrics/metrics.h"
#include "server/protocol/catalog.h"
#include "server/protocol/fields.h"
#include "server/protocol/planned_call.h"
#include "server/transport/grpc/credentials.h"
#include "server/transport/grpc/messages.h"

namespace primd::rpc {

// What is known of a call from its start.
struct IncomingCall {
  const protocol::Backend& backend;
  grpc::CallbackServerContext& context;
  const metrics::RequestSeries& series;
  grpc::ByteBuffer& request;
  grpc::ByteBuffer& response;
  const tenants::Tenant* tenant = nullptr;
  engine::Clock::time_point time = engine::Clock::now();
  std::string id = metrics::NewRequestId();

  // gRPC's deadline is on the wall clock, and the engine's on the steady one.
  engine::Clock::time_point Deadline() const {
    const auto left = context.deadline() - std::chrono::system_clock::now();
    return left > std::chrono::years(1) ? engine::Clock::time_point::max() : time + left;
  }

  // Empty if the call has none.
  std::string_view Header(const char* key) const {
    const auto [header, end] = context.client_metadata().equal_range(key);
    return header == end ? "" : std::string_view(header->second.data(), header->second.size());
  }

  std::string Client() const {
    constexpr size_t kMostBytes = 64;
    const std::string_view given = Header(kClientKey);
    return given.empty() ? context.peer() : std::string(given.substr(0, kMostBytes));
  }

  // Returns how long it has taken.
  engine::Seconds NoteEnd(const absl::Status& status, const engine::Execution* execution) const {
    const engine::Seconds duration = engine::Clock::now() - time;
    series.NoteIfSlow({id, tenant, duration, status, execution, false, Header(kTraceKey)});
    return duration;
  }

  grpc::ServerUnaryReactor* Refuse(const absl::Status& status, grpc::ServerUnaryReactor* reactor,
                                   const engine::Execution* execution = nullptr) const {
    series.RecordFailure(NoteEnd(status, execution), status, tenant);
    context.AddTrailingMetadata(kRequestIdKey, id);
    reactor->Finish(Ending(status, context));
    return reactor;
  }

  grpc::ServerUnaryReactor* Reply(const google::protobuf::Message& message,
                                  grpc::ServerUnaryReactor* reactor,
                                  const engine::Execution* execution = nullptr) const {
    series.RecordSuccess(NoteEnd(absl::OkStatus(), execution), execution);
    grpc::ByteBuffer bytes = Serialize(message);
    response.Swap(&bytes);
    reactor->Finish(grpc::Status::OK);
    return reactor;
  }
};

template <typename Request, typename Response>
// NOLINTNEXTLINE(misc-multiple-inheritance): one object is both, so they share one lifetime.
class UnaryCall final : public grpc::ServerUnaryReactor, public protocol::PlannedCall {
 public:
  explicit UnaryCall(const IncomingCall& incoming)
      : PlannedCall(incoming.backend, *incoming.tenant, incoming.id, incoming.Deadline(),
                    incoming.request.Length()),
        incoming_(incoming),
        share_(incoming.backend.pools.queued_by_clients, *incoming.tenant, incoming.Client()) {}

  absl::Status Plan() {
    PRIMD_RETURN_IF_ERROR(Parse(incoming_.request, request_));
    PRIMD_RETURN_IF_ERROR(Translate(request_, response_));
    return MayGrowTo(host_bytes());
  }

  absl::Status MayGrowTo(uint64_t bytes) override {
    return share_.GrowTo(bytes, backend().fleet.admission().bytes());
  }

  void OnCancel() override { Cancel(); }
  void OnDone() override { delete this; }

  void Finish(const absl::StatusOr<engine::Execution>& outcome) override {
    const absl::StatusOr<engine::Execution> execution = Conclude(outcome);
    if (execution.ok()) {
      incoming_.Reply(response_, this, &*execution);
      return;
    }
    Request().Swap(&request_);  // No reservation may cover it.
    incoming_.Refuse(execution.status(), this, &this->execution());
  }

 private:
  const IncomingCall incoming_;
  protocol::ClientShares::Share share_;
  Request request_;  // The plan borrows it.
  Response response_;
};

template <typename Request, typename Response>
grpc::ServerUnaryReactor* StartCall(const IncomingCall& incoming) {
  // gRPC owns it, and calls OnDone only after this function has returned it.
  auto* call = new UnaryCall<Request, Response>(incoming);
  if (const absl::Status status = call->Plan(); status.ok()) {
    incoming.backend.fleet.Submit(*call);
  } else {
    call->Finish(status);
  }
  return call;
}

// Holds room for a long response that no reservation covers, until it has left.
class BufferedReply final : public grpc::ServerUnaryReactor {
 public:
  explicit BufferedReply(const IncomingCall& incoming)
      : pool_(incoming.backend.pools.buffered_bytes),
        room_(incoming.backend.pools.buffered_bytes, *incoming.tenant),
        share_(incoming.backend.pools.buffered_by_clients, *incoming.tenant, incoming.Client()) {}

  // Only calls that change nothing have long responses, so a refusal's hint is true.
  absl::Status Hold(uint64_t bytes) {
    if (bytes <= kShortBytes) return absl::OkStatus();
    PRIMD_RETURN_IF_ERROR(share_.GrowTo(bytes, pool_));
    return room_.GrowTo(bytes);
  }

  void OnDone() override { delete this; }

 private:
  static constexpr uint64_t kShortBytes = 4 << 10;

  const tenants::Pool& pool_;
  tenants::Pool::Share room_;
  protocol::ClientShares::Share share_;
};

// Ends a call that needs no engine.
template <typename Request, typename Response>
grpc::ServerUnaryReactor* AnswerFromCatalog(const IncomingCall& incoming) {
  Request request;
  Response response;
  auto* const reactor = new BufferedReply(incoming);  // gRPC owns it.
  std::string changed_name;
  const absl::Status status = [&] {
    PRIMD_RETURN_IF_ERROR(incoming.backend.fleet.health());
    PRIMD_RETURN_IF_ERROR(Parse(incoming.request, request));
    PRIMD_RETURN_IF_ERROR(protocol::CheckKnown(request, "the request"));
    if constexpr (std::is_same_v<Request, v1::GetTicketRequest>) {
      protocol::IssueTicket(incoming.backend, ShownBy(incoming.context), response);
    } else if constexpr (std::is_same_v<Request, v1::NameArrayRequest> ||
                         std::is_same_v<Request, v1::DeleteArrayRequest>) {
      PRIMD_RETURN_IF_ERROR(protocol::ChangeName(incoming.backend, *incoming.tenant, request,
                                                 response, changed_name));
    } else {
      PRIMD_RETURN_IF_ERROR(
          protocol::Answer(incoming.backend, *incoming.tenant, request, response));
    }
    return reactor->Hold(response.ByteSizeLong());
  }();
  if (changed_name.empty())
    return status.ok() ? incoming.Reply(response, reactor) : incoming.Refuse(status, reactor);
  incoming.backend.keeper.WhenRecorded(
      incoming.tenant->name, changed_name,
      [incoming, reactor, status, response = std::move(response)](absl::Status outcome) {
        outcome.Update(status);
        outcome.ok() ? incoming.Reply(response, reactor) : incoming.Refuse(outcome, reactor);
      });
  return reactor;
}

}  // namespace primd::rpc
