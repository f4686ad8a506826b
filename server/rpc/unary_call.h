// The life of a call that goes through an engine.
//
//   a gRPC thread   StartCall plans the request, and refuses it or submits it
//   any thread      OnCancel sets the job's flag, and nothing else
//   a lane          Finish fills the response and hands it to gRPC
//   a gRPC thread   OnDone, once the response has left, destroys the call and frees its reservation
//
// Only Finish ends a call, and the engine calls it exactly once. gRPC keeps the request, which the
// plan borrows, until OnDone.
#pragma once

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <string>

#include "server/engine/engine.h"
#include "server/errors/error.h"
#include "server/metrics/metrics.h"
#include "server/rpc/planned_call.h"

namespace primd::rpc {

// What is known of a call from its start.
struct Arrival {
  const Backend& backend;
  grpc::CallbackServerContext& context;
  const metrics::RequestSeries& series;
  engine::Clock::time_point time = engine::Clock::now();

  // gRPC's deadline is on the wall clock, and the engine's on the steady one.
  engine::Clock::time_point Deadline() const {
    const auto left = context.deadline() - std::chrono::system_clock::now();
    return left > std::chrono::years(1) ? engine::Clock::time_point::max() : time + left;
  }

  void Refuse(const absl::Status& status, grpc::ServerUnaryReactor& reactor) const {
    series.RecordFailure(engine::Clock::now() - time, status);
    context.AddTrailingMetadata("primd-reason", errors::ReasonOf(status));
    reactor.Finish({static_cast<grpc::StatusCode>(status.code()), std::string(status.message())});
  }
};

// NOLINTNEXTLINE(misc-multiple-inheritance): one object is both, so they share one lifetime.
class UnaryCall final : public grpc::ServerUnaryReactor, public PlannedCall {
 public:
  explicit UnaryCall(const Arrival& arrival)
      : PlannedCall(arrival.backend, arrival.Deadline()), arrival_(arrival) {}

  void OnCancel() override { Cancel(); }
  void OnDone() override { delete this; }

  void Finish(const absl::StatusOr<engine::Execution>& execution) override {
    Conclude(execution);
    if (!execution.ok()) {
      arrival_.Refuse(execution.status(), *this);
      return;
    }
    arrival_.series.RecordSuccess(engine::Clock::now() - arrival_.time, &*execution);
    ServerUnaryReactor::Finish(grpc::Status::OK);
  }

 private:
  const Arrival arrival_;
};

// Ends a call that needs no engine.
inline grpc::ServerUnaryReactor* FinishNow(const Arrival& arrival, const absl::Status& status) {
  grpc::ServerUnaryReactor* reactor = arrival.context.DefaultReactor();
  if (status.ok()) {
    arrival.series.RecordSuccess(engine::Clock::now() - arrival.time);
    reactor->Finish(grpc::Status::OK);
  } else {
    arrival.Refuse(status, *reactor);
  }
  return reactor;
}

template <typename Request, typename Response>
grpc::ServerUnaryReactor* StartCall(const Arrival& arrival, const Request& request,
                                    Response& response) {
  // gRPC owns it, and calls OnDone only after this function has returned it.
  auto* call = new UnaryCall(arrival);
  if (const absl::Status status = call->Translate(request, response); status.ok()) {
    arrival.backend.fleet.Submit(*call);
  } else {
    call->Finish(status);
  }
  return call;
}

}  // namespace primd::rpc
