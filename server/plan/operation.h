#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/arrays/store.h"
#include "server/plan/operand.h"
#include "server/plan/procedure.h"

namespace primd::plan {

class Context;

// What a single request may not exceed.
struct Limits {
  uint64_t max_message_bytes = 64 << 20;
  uint64_t max_bins = 1 << 26;
  uint64_t max_steps = 64;
  uint64_t max_stream_requests = 4096;  // Of one message.
  uint64_t max_touched_bytes = std::numeric_limits<int64_t>::max();
};

// The places that a result can go.
struct Nowhere {};  // But to later operations.
struct ToNewArray {
  arrays::Clock::duration lease = arrays::kDefaultLease;
};
struct ToResponse {
  Form form = Form::kBytes;
  std::optional<ToNewArray> overflow{};
};
struct Into {
  Operand slice;
};
using Placement = std::variant<Nowhere, ToResponse, ToNewArray, Into>;

struct Result {
  Result(const char* name, Placement where);

  // Gives the value its type and shape, and holds them against the elements that it goes into.
  absl::Status Describe(ElementType type, std::optional<Shape> shape);

  // The elements of a result that went to the response, once the plan has run.
  std::string TakeBytes();

  // Whether it goes anywhere, if only to a later operation.
  bool wanted() const { return goes<Nowhere>() == nullptr || value->region.on_device; }

  template <typename Place>
  const Place* goes() const {
    return std::get_if<Place>(&placement);
  }

  const char* field;  // In the response.
  Placement placement;
  std::shared_ptr<Value> value;
  bool charged = false;  // To the Budget.
  // The elements for the response are in one of these once the plan has run.
  std::string bytes;
  Region pending;  // Part of a larger host buffer.
};

// How a request uses an array. Readers share it, and so do those who add to it.
enum class Mode : uint8_t { kRead, kAccumulate, kWrite };

// One thing that a request asks for. A subclass lists its operands and results as it is
// constructed.
class Operation {
 public:
  struct Use {
    const Operand* operand;
    Mode mode;
  };

  Operation() = default;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  // Checks the arguments and describes the results, as far as the operands' shapes are known. If
  // one is not, it is called again when they all are. It allocates nothing by a client's number.
  virtual absl::Status Check(const Limits& limits) = 0;
  // The rest of the host's work and checks. It follows admission, and precedes every operation's
  // Run. It is called until it returns true, and other requests may pass between the calls.
  virtual absl::StatusOr<bool> Prepare() { return true; }
  virtual Procedure Run(Context& context) = 0;

  // Called if the plan ends before any of its writes has run. Returns whether it could take back
  // all that it had promised.
  virtual bool Retract() { return true; }

  // Beyond its operands and results: the host memory that it needs, and the bytes that it touches.
  virtual uint64_t WorkingBytes() const { return 0; }
  virtual uint64_t RevisitedBytes() const { return 0; }

  const auto& uses() const { return uses_; }
  const auto& results() const { return results_; }
  bool OperandsSized() const;

 protected:
  void Uses(const Operand& operand, Mode mode = Mode::kRead) { uses_.push_back({&operand, mode}); }
  // Uses an operand whose values are checked and then trusted, such as offsets. If it is in shared
  // memory, where the client could change it in between, the operation gets a resident snapshot.
  void Trusts(const Operand& operand);
  void Makes(Result& result);

  // An error if what the operation writes overlaps an operand that it reads.
  absl::Status CheckApart(const Operand& written, const Operand* except = nullptr) const;
  // The same for all the slices that its results go into.
  absl::Status CheckResultsApart() const;

 private:
  friend class Budget;

  // As charged so far.
  uint64_t working_bytes_ = 0;
  uint64_t touched_bytes_ = 0;
  absl::InlinedVector<Use, 2> uses_;
  absl::InlinedVector<Result*, 3> results_;
};

}  // namespace primd::plan
