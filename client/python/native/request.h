#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "client/python/native/connection.h"
#include "primd/client.h"

namespace primd::python {

// Where a result goes, if not into an array that exists.
enum class To : uint8_t { kHost, kNewArray, kNowhere };

using Answer = std::variant<std::monostate, ScanResult, HistogramResult, MemcpyResult, FillResult,
                            RunResult, SelectResult, QuantileResult, HostArray, Array, SharedArray,
                            ServerInfo, ArrayInfo, std::vector<ArrayInfo>>;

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

// Each adds the methods of Connection that make such requests.
void BindSteps(nb::class_<Connection>& connection);
void BindHistogramSteps(nb::class_<Connection>& connection);
void BindCatalog(nb::class_<Connection>& connection);

template <typename Kind, typename... Arguments>
std::unique_ptr<Request> Make(nb::handle connection, const Arguments&... arguments) {
  return std::make_unique<Kind>(connection, arguments...);
}

}  // namespace primd::python
