#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "client/python/native/connection.h"
#include "primd/client.h"

namespace primd::python {

// Longer waits count as endless, and would overflow the clock.
inline constexpr double kLongestWaitSeconds = 1e9;

// Where a result goes, if not into an array that exists.
enum class To : uint8_t { kHost, kNewArray, kNowhere };

using Answer =
    std::variant<std::monostate, ScanResult, HistogramResult, MemcpyResult, FillResult, RunResult,
                 SelectResult, QuantileResult, HostArray, Array, SharedArray, ServerInfo, ArrayInfo,
                 std::vector<ArrayInfo>, Filter, Bins, LabelList, std::vector<HistogramResult>,
                 Owned<ArrowArray>, std::vector<ServerInfo::Device>, Tensor, StagedTensor>;

inline absl::StatusOr<Answer> NothingUnless(const absl::Status& status) {
  if (!status.ok()) return status;
  return Answer();
}

// One call of the C++ client, with its arguments read out of Python's objects, so that it can run
// without the GIL. It keeps alive the arrays whose memory they use. calls.cc makes the call.
class Request {
 public:
  // In a chain, operands may be the results of its earlier steps.
  explicit Request(nb::handle connection, nb::handle chain = nb::none());
  virtual ~Request() = default;
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  const Connection& connection() const { return connection_; }
  // Else the call can only be waited for.
  virtual bool can_start() const { return false; }

  // These two run without the GIL.
  virtual absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const = 0;
  virtual void Start(const Client& client, const Callback<Answer>& done,
                     const CallOptions& call) const;

  virtual nb::object Result(Answer answer) const;

 protected:
  // A NumPy array, a View or a StepResult.
  Operand ToOperand(nb::handle value);
  std::optional<Operand> ToOptionalOperand(nb::handle value);
  // A To, a View, or a NumPy array that is shared or can be a HostBuffer.
  Placement ToPlacement(nb::handle place);

 private:
  std::vector<nb::object> kept_;
  const Connection& connection_;
  nb::handle chain_;
};

// A request that has no asynchronous form, and borrows no memory.
class Question final : public Request {
 public:
  using Body = std::function<absl::StatusOr<Answer>(const Client&, const CallOptions&)>;

  Question(nb::handle connection, Body body) : Request(connection), body_(std::move(body)) {}

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return body_(client, call);
  }

 private:
  Body body_;
};

// Makes a method of Connection from a function of the client, the call and the method's arguments.
template <typename... Arguments>
auto Asking(auto body) {
  return [body](nb::handle connection, const Arguments&... arguments) -> std::unique_ptr<Request> {
    return std::make_unique<Question>(
        connection, [=](const Client& client, const CallOptions& call) -> absl::StatusOr<Answer> {
          return body(client, call, arguments...);
        });
  };
}

// Each adds the methods of Connection that make such requests.
void BindSteps(nb::class_<Connection>& connection);
void BindHistogramSteps(nb::class_<Connection>& connection);
void BindCatalog(nb::class_<Connection>& connection);
void BindTables(nb::module_& module, nb::class_<Connection>& connection);
void BindQuantileSearch(nb::module_& module, nb::class_<Connection>& connection);
void BindTensors(nb::module_& module, nb::class_<Connection>& connection);

template <typename Kind, typename... Arguments>
std::unique_ptr<Request> Make(nb::handle connection, const Arguments&... arguments) {
  return std::make_unique<Kind>(connection, arguments...);
}

}  // namespace primd::python
