#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/plan/limits.h"
#include "server/plan/operand.h"
#include "server/plan/procedure.h"
#include "server/plan/result.h"

namespace primd::plan {

class Context;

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
  // Called just before Run, with the operation that follows if that has passed Check. If it returns
  // true, this one's results are complete only once that has run, which lets them share a pass.
  virtual bool LeaveRestTo(Operation& /*next*/) { return false; }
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
  // An error if a result's room overlaps an operand, or another's room.
  absl::Status CheckRoomsApart() const;

 protected:
  void Uses(const Operand& operand, Mode mode = Mode::kRead) { uses_.push_back({&operand, mode}); }
  // Uses an operand whose values are checked and then trusted, such as offsets. If it is in shared
  // memory or a shared array, where the client could change it in between, the operation gets a
  // resident snapshot.
  void UsesSnapshotOf(const Operand& operand);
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
