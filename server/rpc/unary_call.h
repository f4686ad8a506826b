// The life of a call that runs one operation.
//
//   a gRPC thread   StartCall plans the request, and refuses it or submits a UnaryCall
//   any thread      OnCancel sets the job's flag, and nothing else
//   a lane          Finish fills the response and hands it to gRPC
//   a gRPC thread   OnDone, once the response has left, destroys the call and frees its reservation
//
// Only Finish ends a call, and the engine calls it exactly once. gRPC keeps the request, which the
// plan borrows, until OnDone.
#pragma once

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <cstddef>
#include <string>
#include <utility>

#include "server/engine/engine.h"
#include "server/metrics/metrics.h"
#include "server/plan/error.h"
#include "server/rpc/translate.h"

namespace primd::rpc {

// What calls need of the server. It outlives them.
struct Backend {
  engine::Engine& engine;
  metrics::Metrics& metrics;
  plan::Limits limits;
};

// What is known of a call from its start.
struct Arrival {
  const Backend& backend;
  grpc::CallbackServerContext& context;
  size_t operation;
  engine::Clock::time_point time = engine::Clock::now();

  // gRPC's deadline is on the wall clock, and the engine's on the steady one.
  engine::Clock::time_point Deadline() const {
    const auto left = context.deadline() - std::chrono::system_clock::now();
    return left > std::chrono::years(1) ? engine::Clock::time_point::max() : time + left;
  }

  void Refuse(const absl::Status& status, grpc::ServerUnaryReactor& reactor) const {
    backend.metrics.RecordFailure(operation, engine::Clock::now() - time, status);
    context.AddTrailingMetadata("primd-reason", plan::ReasonOf(status));
    reactor.Finish({static_cast<grpc::StatusCode>(status.code()), std::string(status.message())});
  }
};

template <typename Request, typename Response>
// NOLINTNEXTLINE(misc-multiple-inheritance): one object is both, so they share one lifetime.
class UnaryCall final : public grpc::ServerUnaryReactor, public engine::Job {
 public:
  UnaryCall(const Arrival& arrival, plan::Plan plan, const Request& request, Response& response)
      : Job(std::move(plan), arrival.Deadline()),
        arrival_(arrival),
        request_(request),
        response_(response) {}

  void OnCancel() override { Cancel(); }
  void OnDone() override { delete this; }

  void Finish(absl::StatusOr<engine::Completion> completion) override {
    const absl::Status status = completion.ok()
                                    ? Respond(request_, plan(), completion->outputs, response_)
                                    : completion.status();
    if (!status.ok()) {
      arrival_.Refuse(status, *this);
      return;
    }
    const Backend& backend = arrival_.backend;
    const engine::Execution& execution = completion->execution;
    v1::Execution& record = *response_.mutable_execution();
    record.set_device(backend.engine.device().info().id);
    record.set_batch_size(execution.batch_size);
    record.set_queue_seconds(execution.queue_time.count());
    record.set_run_seconds(execution.run_time.count());
    backend.metrics.RecordSuccess(arrival_.operation, engine::Clock::now() - arrival_.time,
                                  execution);
    ServerUnaryReactor::Finish(grpc::Status::OK);
  }

 private:
  const Arrival arrival_;
  const Request& request_;
  Response& response_;
};

template <typename Spec, typename Request, typename Response>
grpc::ServerUnaryReactor* StartCall(const Backend& backend, grpc::CallbackServerContext& context,
                                    const Request& request, Response& response) {
  const Arrival arrival{backend, context, plan::Spec(Spec{}).index()};
  absl::StatusOr<plan::Plan> plan = ToPlan(request, backend.limits);
  if (!plan.ok()) {
    grpc::ServerUnaryReactor* reactor = context.DefaultReactor();
    arrival.Refuse(plan.status(), *reactor);
    return reactor;
  }
  // gRPC owns it from here, and calls OnDone only after this function has returned it.
  auto* call = new UnaryCall(arrival, *std::move(plan), request, response);
  backend.engine.Submit(*call);
  return call;
}

}  // namespace primd::rpc
