#include "server/plan/plan.h"

#include <algorithm>
#include <span>
#include <vector>

#include "base/check.h"
#include "base/rounding.h"
#include "base/text.h"
#include "server/errors/error.h"

namespace primd::plan {

using errors::Error;
using errors::Reason;

namespace {

// A Run whose temporaries are within both of these keeps them to its end. That saves it a wait
// for the device after each step.
constexpr uint64_t kKeptTemporaryBytes = 64 << 20;
constexpr uint64_t kKeptPartOfFreeRoom = 8;

}  // namespace

absl::Status Plan::Append(std::unique_ptr<Operation> operation) {
  PRIMD_RETURN_IF_ERROR(operation->Check(budget_.limits()));
  PRIMD_RETURN_IF_ERROR(operation->CheckRoomsApart());
  for (const Operation::Use& use : operation->uses()) PRIMD_RETURN_IF_ERROR(AddClaim(use));
  for (const Result* result : operation->results()) {
    if (result->goes<ToNewArray>() != nullptr)
      new_array_bytes_ = SaturatingAdd(new_array_bytes_.value_or(0), result->value->bytes());
  }
  budget_.ChargeOperands(*operation);
  const bool sized = operation->OperandsSized();
  PRIMD_RETURN_IF_ERROR(budget_.ChargeWork(*operation));
  entries_.push_back({std::move(operation), !sized});
  return absl::OkStatus();
}

absl::Status Plan::AddClaim(const Operation::Use& use) {
  arrays::Array* array = use.operand->value->array.get();
  if (array == nullptr) return absl::OkStatus();
  if (use.mode == Mode::kWrite && array->accumulator != nullptr) {
    return Error(Reason::kInvalidType, use.operand->field,
                 " is an accumulator; only a fill or a merge may change it");
  }
  if (use.mode == Mode::kWrite && use.operand->value->read_only) {
    return Error(Reason::kInvalidType, use.operand->field,
                 " is a table's column, or has a column's type, and so cannot be written");
  }
  auto* const claim = std::ranges::find(claims_, array, &Claim::array);
  if (claim == claims_.end()) {
    claims_.push_back({array, use.mode});
  } else if (claim->mode != use.mode) {
    claim->mode = Mode::kWrite;
  }
  return RequireDevice(use.operand->field, array->device);
}

absl::StatusOr<Operand> Plan::EarlierResult(const char* field, size_t index,
                                            const std::string& result) {
  if (index >= entries_.size()) {
    return Error(Reason::kInvalidValue, field, ".step.index is ", index,
                 "; it must be that of an earlier step of a Run");
  }
  for (const Result* made : entries_[index].operation->results()) {
    if (!result.empty() && result != made->field) continue;
    // Each use of shared memory has a value of its own, which may become a snapshot.
    if (made->value->ClientCanChange())
      return Operand{field, std::make_shared<Value>(*made->value)};
    made->value->buffer.on_device = true;
    return Operand{field, made->value};
  }
  return Error(Reason::kInvalidValue, field, ".step.field is ", Quoted(result), "; step ", index,
               " has no such result");
}

absl::Status Plan::RequireDevice(const char* field, size_t device) {
  if (device_ && *device_ != device) {
    return Error(
        Reason::kOtherDevice, field, " and ", device_field_,
        " are on different devices; arrays that are used together must be made near each other");
  }
  device_ = device;
  device_field_ = field;
  return absl::OkStatus();
}

absl::Status Plan::AtStep(size_t index, const absl::Status& error) const {
  if (error.ok() || !names_steps_) return error;
  return errors::Prefixed(absl::StrCat("steps[", index, "]: "), error);
}

absl::StatusOr<bool> Plan::PassGates(const arrays::WriteGate::Answer& answer) {
  PRIMD_RETURN_IF_ERROR(refusal_);
  for (; passed_claims_ < claims_.size(); ++passed_claims_) {
    const auto [array, mode] = claims_[passed_claims_];
    if (mode != Mode::kRead && !array->gate.Enter(answer)) return false;
  }
  return true;
}

void Plan::NoteAnswer(const absl::Status& answer) {
  refusal_ = answer;
  if (answer.ok()) ++passed_claims_;
}

absl::StatusOr<const LaunchList*> Plan::Start(Resources resources) {
  for (size_t index = 0; index < entries_.size(); ++index) {
    PRIMD_RETURN_IF_ERROR(AtStep(index, CheckArrays(entries_[index])));
  }
  uint64_t claimed_bytes = 0;
  for (const Claim& claim : claims_) claimed_bytes += claim.array->bytes;
  PRIMD_RETURN_IF_ERROR(CheckRoom(resources.heap.bytes(), claimed_bytes));
  context_.emplace(std::move(resources), tenant_, budget_, claimed_bytes);
  procedure_.emplace(RunAll(*context_)).Start();
  return Next();
}

absl::StatusOr<const LaunchList*> Plan::Continue(std::chrono::duration<double> took) {
  PRIMD_CHECK(context_.has_value());
  context_->Resume(took);
  return Next();
}

void Plan::NoteMayHaveRun() {
  if (context_) context_->NoteMayHaveRun();
}

absl::StatusOr<const LaunchList*> Plan::Next() const {
  PRIMD_CHECK(context_.has_value() && procedure_.has_value());
  if (!procedure_->done()) return &context_->launches();
  PRIMD_RETURN_IF_ERROR(procedure_->await_resume());
  return nullptr;
}

absl::Status Plan::CheckArrays(const Entry& entry) {
  for (const auto& [operand, mode] : entry.operation->uses()) {
    const Value& value = *operand->value;
    if (value.array != nullptr && value.array->damaged) {
      return Error(Reason::kLostArray, operand->field,
                   " was lost when memory ran out in the midst of a write to it");
    }
    if (value.array != nullptr && value.array->sharing != nullptr && !value.ClientCanChange()) {
      return Error(Reason::kArrayMoved, operand->field,
                   " was moved to be shared while the request waited; send that again");
    }
    if (!value.demanded_version || *value.demanded_version == value.array->version) continue;
    return Error(Reason::kVersionChanged, operand->field, " demands version ",
                 *value.demanded_version, ", and the array has version ",
                 value.array->version.load());
  }
  return absl::OkStatus();
}

bool Plan::IsReadAfter(size_t index, const Value& value) const {
  return std::ranges::any_of(std::span(entries_).subspan(index + 1), [&](const Entry& later) {
    return std::ranges::any_of(later.operation->uses(), [&](const Operation::Use& use) {
      return use.operand->value.get() == &value;
    });
  });
}

// Refuses a plan that needs more at once than the tenant could ever have, as far as sizes are
// known.
absl::Status Plan::CheckRoom(const tenants::Pool& room, uint64_t claimed_bytes) {
  uint64_t lasting = claimed_bytes;
  uint64_t all_temporaries = 0;
  std::vector<const Value*> temporaries;
  for (size_t index = 0; index < entries_.size(); ++index) {
    const Operation& operation = *entries_[index].operation;
    for (const Result* result : operation.results()) {
      const Value& value = *result->value;
      const auto is_value = [&](const Operation::Use& use) {
        return use.operand->value.get() == &value;
      };
      if (!value.buffer.on_device || std::ranges::any_of(operation.uses(), is_value)) continue;
      if (result->goes<ToNewArray>() != nullptr) {
        lasting = SaturatingAdd(lasting, value.bytes());
        continue;
      }
      temporaries.push_back(&value);
      all_temporaries =
          SaturatingAdd(all_temporaries, value.shape ? value.bytes() : kKeptTemporaryBytes);
    }
    uint64_t needed = lasting;
    for (const Value* value : temporaries) needed = SaturatingAdd(needed, value->bytes());
    if (needed != claimed_bytes)
      PRIMD_RETURN_IF_ERROR(AtStep(index, room.CheckCouldHold(tenant_, needed)));
    std::erase_if(temporaries, [&](const Value* value) { return !IsReadAfter(index, *value); });
  }
  const uint64_t free = room.FreeFor(tenant_);
  const uint64_t spare = free - std::min(free, lasting - claimed_bytes);
  most_kept_bytes_ = std::min(kKeptTemporaryBytes, spare / kKeptPartOfFreeRoom);
  if (all_temporaries > most_kept_bytes_) most_kept_bytes_ = 0;
  return absl::OkStatus();
}

Procedure Plan::RunOne(const Entry& entry, Context& context) {
  Operation& operation = *entry.operation;
  if (entry.awaits_operands) {
    PRIMD_CO_RETURN_IF_ERROR(operation.Check(budget_.limits()));
    PRIMD_CO_RETURN_IF_ERROR(context.Settle(operation));
  }
  const auto is_shared = [](const Operation::Use& use) {
    return (*use.operand)->shared != nullptr || (*use.operand)->IsSnapshot();
  };
  if (std::ranges::none_of(operation.uses(), is_shared)) co_return co_await operation.Run(context);

  PRIMD_CO_RETURN_IF_ERROR(co_await TakeSnapshots(operation, context));
  PRIMD_CO_RETURN_IF_ERROR(co_await operation.Run(context));
  co_await context.Sync();  // The next operation may use the same memory.
  co_return absl::OkStatus();
}

Procedure Plan::TakeSnapshots(const Operation& operation, Context& context) {
  for (const auto& [operand, mode] : operation.uses()) {
    Value& value = *operand->value;
    if (!value.IsSnapshot()) continue;
    PRIMD_CO_RETURN_IF_ERROR(context.AllocateOnDevice(value));
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Copy(value.shared_bytes, value.buffer));
  }
  co_return absl::OkStatus();
}

Procedure Plan::RunAll(Context& context) {
  for (size_t index = 0; index < entries_.size();) {
    const absl::StatusOr<bool> prepared = entries_[index].operation->Prepare();
    if (!prepared.ok()) co_return AtStep(index, prepared.status());
    if (*prepared) {
      ++index;
    } else {
      co_await context.Yield();
    }
  }

  absl::Status status;
  for (size_t index = 0; index < entries_.size() && status.ok(); ++index) {
    const bool is_last = index + 1 == entries_.size();
    const bool leaves_rest = !is_last && !entries_[index].awaits_operands &&
                             !entries_[index + 1].awaits_operands &&
                             entries_[index].operation->LeaveRestTo(*entries_[index + 1].operation);
    status = co_await RunOne(entries_[index], context);
    status = AtStep(index, status);
    if (is_last || leaves_rest || context.TemporaryBytes() <= most_kept_bytes_) continue;
    co_await context.Sync();
    context.FreeTemporaries([&](const Value& value) { return IsReadAfter(index, value); });
  }
  co_await context.Sync();  // Also after a failure, since earlier writes stay.
  co_return status;
}

void Plan::End(bool failed) {
  if (failed) MarkHalfWritten();
  for (const auto& [array, mode] : std::span(claims_).first(std::exchange(passed_claims_, 0))) {
    if (mode != Mode::kRead) array->gate.Leave();
  }
  // Freeing waits for the device, so it is left for later if no one can be waiting for this plan.
  if (!context_ || claims_.empty()) return;
  if (failed) context_->FreeNewArrays();
  context_->FreeTemporaries([](const Value&) { return false; });
}

void Plan::MarkHalfWritten() {
  if (!context_ || !procedure_ || !has_written() || procedure_->done()) return;
  const auto retract = [](const Entry& entry) { return entry.operation->Retract(); };
  if (!context_->has_changed_arrays() && std::ranges::all_of(entries_, retract)) return;
  for (const auto& [array, mode] : claims_) {
    if (mode == Mode::kAccumulate || mode == Mode::kWrite) array->damaged = true;
  }
}

void Plan::Commit(arrays::Store& store) {
  for (const Entry& entry : entries_) {
    for (const Result* result : entry.operation->results()) {
      const auto* made = result->goes<ToNewArray>();
      if (made != nullptr) store.Add(tenant_.name, result->value->array, made->lease);
    }
  }
}

}  // namespace primd::plan
