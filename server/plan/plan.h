// A plan is a request that has passed every check that needs no data, with its sizes added up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "server/arrays/store.h"
#include "server/plan/budget.h"
#include "server/plan/context.h"
#include "server/plan/operation.h"

namespace primd::plan {

struct Claim {
  arrays::Array* array;
  Mode mode;
};

// Operations that run in order on one device. It holds every array that they use, and one thread
// uses it at a time.
class Plan {
 public:
  explicit Plan(const Limits& limits, const tenants::Tenant& tenant = tenants::Tenant::Default())
      : tenant_(tenant), budget_(limits) {}
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  // Checks an operation, and appends it.
  template <typename Kind>
  absl::StatusOr<Kind*> Add(Kind::Arguments arguments) {
    auto operation = std::make_unique<Kind>(std::move(arguments));
    Kind* const added = operation.get();
    PRIMD_RETURN_IF_ERROR(Append(std::move(operation)));
    return added;
  }

  // A result of an operation that was added before. An empty `result` means its first.
  absl::StatusOr<Operand> EarlierResult(const char* field, size_t index, const std::string& result);
  // An error if something else has tied the plan to another device.
  absl::Status RequireDevice(const char* field, size_t device);
  // From now on, errors say which operation they are from.
  void NameSteps() { names_steps_ = true; }
  // The error as one of operation `index`.
  absl::Status AtStep(size_t index, const absl::Status& error) const;

  const tenants::Tenant& tenant() const { return tenant_; }
  std::optional<size_t> device() const { return device_; }  // That it is tied to.
  // Nothing if it makes no array. Sizes that depend on data count as 0.
  std::optional<uint64_t> new_array_bytes() const { return new_array_bytes_; }
  // Where those go if there is room. Arrays without a home thus meet, and can be used together.
  size_t first_choice() const { return first_choice_; }
  void set_first_choice(size_t device) { first_choice_ = device; }
  const auto& claims() const { return claims_; }  // One for each array.
  uint64_t host_bytes() const { return budget_.host_bytes(); }
  uint64_t touched_bytes() const { return budget_.touched_bytes(); }
  // Whether a result that was meant for the response went to a new array.
  bool overflowed() const { return budget_.overflowed(); }

  // Enters the gates of the arrays that it writes, once its claims are granted. If it returns
  // false, `answer` will be called. Pass what that hears to NoteAnswer, and then call this again.
  absl::StatusOr<bool> PassGates(const arrays::WriteGate::Answer& answer);
  void NoteAnswer(const absl::Status& answer);

  // These return the next launches to run, or null at the end. Start the plan once its claims are
  // granted, and continue it each time that they have run, with how long that took.
  absl::StatusOr<const LaunchList*> Start(Resources resources);
  absl::StatusOr<const LaunchList*> Continue(std::chrono::duration<double> took);
  // For launches that failed, and of which some may have run.
  void NoteMayHaveRun();
  // From its first write on, a plan must be run to its end.
  bool has_written() const { return context_ && context_->has_written(); }
  // If not, it is safe to send again after a failure.
  bool may_show_writes() const { return context_ && context_->may_show_writes(); }

  // Call it while the plan still holds its arrays. If it has any, it frees its temporaries, and
  // after a failure its new arrays, so that those who wait find the room free. Arrays that it may
  // have left half written are marked, so that no request can use them again. It leaves their
  // gates.
  void End(bool failed);
  // After a successful end: hands the new arrays over.
  void Commit(arrays::Store& store);

 private:
  struct Entry {
    std::unique_ptr<Operation> operation;
    bool awaits_operands;  // The shape of one depends on data.
  };

  absl::Status Append(std::unique_ptr<Operation> operation);
  absl::Status AddClaim(const Operation::Use& use);
  static absl::Status CheckArrays(const Entry& entry);
  bool IsReadAfter(size_t index, const Value& value) const;
  absl::Status CheckRoom(const tenants::Pool& room, uint64_t claimed_bytes);
  Procedure RunOne(const Entry& entry, Context& context);
  static Procedure TakeSnapshots(const Operation& operation, Context& context);
  Procedure RunAll(Context& context);
  absl::StatusOr<const LaunchList*> Next() const;
  void MarkHalfWritten();

  const tenants::Tenant& tenant_;
  Budget budget_;
  bool names_steps_ = false;
  absl::InlinedVector<Entry, 1> entries_;
  absl::InlinedVector<Claim, 2> claims_;
  std::optional<size_t> device_;
  const char* device_field_ = "";
  std::optional<uint64_t> new_array_bytes_;
  size_t first_choice_ = 0;
  uint64_t most_kept_bytes_ = 0;  // Of temporaries, from one step to the next.

  size_t passed_claims_ = 0;
  absl::Status refusal_;  // At a gate.
  std::optional<Context> context_;
  std::optional<Procedure> procedure_;
};

}  // namespace primd::plan
