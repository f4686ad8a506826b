#pragma once

#include <grpcpp/client_context.h>

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <future>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "primd/client.h"
#include "primd/v1/service.grpc.pb.h"

namespace primd::internal {

using Stub = v1::PrimdService::StubInterface;
using Rpc = Stub::async_interface;

template <typename Request, typename Response>
using Method = void (Rpc::*)(grpc::ClientContext*, const Request*, Response*,
                             std::function<void(grpc::Status)>);

// The options of one of the user's calls, which all the messages that it takes share.
struct Terms {
  explicit Terms(const CallOptions& options = {});

  Terms Quietly() const;  // Without progress.

  std::chrono::system_clock::time_point deadline = std::chrono::system_clock::time_point::max();
  std::stop_token stop;
  std::function<void(uint64_t, uint64_t)> progress;
};

// The error as the user sees it, with its reason.
absl::Status ToStatus(const v1::Failure& failure);
absl::Status ToStatus(const grpc::Status& from, const grpc::ClientContext& context);

// A connection of its own, which opens at its first call.
std::shared_ptr<Stub> Connect(const std::string& address);

// Connections to one server, which calls take in turn. Thread-safe. Its destructor waits for the
// calls in flight and their callbacks.
class Connections {
 public:
  Connections(const std::string& address, int count);
  ~Connections() { AwaitIdle(); }

  const std::vector<std::shared_ptr<Stub>>& stubs() const { return stubs_; }

  void AwaitIdle();
  // Waits only for the calls that are in flight now.
  void AwaitStarted();

  template <typename Request, typename Response>
  void Start(Method<Request, Response> method, Request request, const Terms& terms,
             std::type_identity_t<Callback<Response>> done) {
    if (request.ByteSizeLong() > std::numeric_limits<int>::max()) {
      done(absl::ResourceExhaustedError("no message can carry 2 GiB; use a blocking call"));
      return;
    }
    struct Call {
      grpc::ClientContext context;
      Request request;
      Response response;
      Callback<Response> done;
      std::optional<std::stop_callback<std::function<void()>>> on_stop;
    };
    auto* call = new Call{{}, std::move(request), {}, std::move(done), {}};  // `finish` owns it.
    call->context.set_deadline(terms.deadline);
    call->on_stop.emplace(terms.stop, [call] { call->context.TryCancel(); });

    const size_t turn = Enter();
    const auto finish = [this, call, turn](const grpc::Status& status) {
      std::unique_ptr<Call> owned(call);
      if (status.ok()) {
        call->done(std::move(call->response));
      } else {
        call->done(ToStatus(status, call->context));
      }
      owned.reset();
      Leave(turn);
    };
    (stubs_[turn % stubs_.size()]->async()->*method)(&call->context, &call->request,
                                                     &call->response, finish);
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Method<Request, Response> method, Request request,
                                const Terms& terms) {
    // Shared, because the waiter may wake and return while set_value is still running.
    const auto promise = std::make_shared<std::promise<absl::StatusOr<Response>>>();
    std::future future = promise->get_future();
    Start(method, std::move(request), terms, [promise](absl::StatusOr<Response> response) {
      promise->set_value(std::move(response));
    });
    return future.get();
  }

 private:
  size_t Enter();
  void Leave(size_t turn);

  std::vector<std::shared_ptr<Stub>> stubs_;
  std::mutex mutex_;
  std::condition_variable idle_;
  std::set<size_t> in_flight_;  // Their turns.
  size_t turn_ = 0;
};

}  // namespace primd::internal
