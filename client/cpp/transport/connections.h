#pragma once

#include <array>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "client/cpp/transport/connection.h"
#include "client/cpp/transport/methods.h"
#include "client/cpp/types/call_settings.h"

namespace primd::internal {

// Connections to one destination, which calls take in turn. Thread-safe. Its destructor waits for
// the calls in flight and their callbacks.
class Connections {
 public:
  Connections(const std::shared_ptr<const Dialer>& dialer, const Destination& destination,
              int count);
  ~Connections() { AwaitIdle(); }

  std::deque<Connection>& each() { return each_; }

  // Returns how many calls have ever started.
  size_t AwaitIdle();
  // Waits only for the calls that are in flight now.
  // It gives up once the call is no longer wanted.
  absl::Status AwaitStarted(const CallSettings& settings);

  template <typename Request>
  void Start(std::shared_ptr<Request> request, const CallSettings& settings,
             Callback<ResponseTo<Request>> done) {
    if (request->ByteSizeLong() > std::numeric_limits<int>::max()) {
      done(absl::ResourceExhaustedError("no message can carry 2 GiB"));
      return;
    }
    (new TypedCall<Request>(*this, settings, std::move(request), std::move(done)))->Attempt();
  }

 private:
  // One message and its attempts. It deletes itself when it has finished.
  class UnaryCall {
   public:
    UnaryCall(Connections& owner, const CallSettings& settings);
    virtual ~UnaryCall() = default;

    void Attempt();

   private:
    virtual const google::protobuf::Message& request() const = 0;
    virtual google::protobuf::Message& response() = 0;
    virtual void Deliver(const absl::Status& status) = 0;

    void OnAnswer(const absl::Status& status);
    void Pause(Retries::Time until);
    void Finish(const absl::Status& status);

    Connections& owner_;
    const size_t turn_;
    Connection& connection_;
    const Retries::Time deadline_;
    const std::stop_token stop_;
    const std::string traceparent_;
    Retries retries_;
    std::shared_ptr<Transport> transport_;
    std::array<std::optional<std::stop_callback<std::function<void()>>>, 2> ends_pause_;
  };

  template <typename Request>
  class TypedCall final : public UnaryCall {
    using Response = ResponseTo<Request>;

   public:
    TypedCall(Connections& owner, const CallSettings& settings,
              std::shared_ptr<const Request> request, Callback<Response> done)
        : UnaryCall(owner, settings), request_(std::move(request)), done_(std::move(done)) {}

   private:
    const google::protobuf::Message& request() const override { return *request_; }
    google::protobuf::Message& response() override { return response_; }
    void Deliver(const absl::Status& status) override {
      status.ok() ? done_(std::move(response_)) : done_(status);
    }

    const std::shared_ptr<const Request> request_;
    Response response_;
    const Callback<Response> done_;
  };

  size_t Enter();
  void Leave(size_t turn);

  std::deque<Connection> each_;
  std::mutex mutex_;
  std::condition_variable idle_;
  std::set<size_t> in_flight_;  // Their turns.
  size_t turn_ = 0;
};

}  // namespace primd::internal
