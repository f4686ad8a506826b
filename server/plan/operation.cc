#include "server/plan/operation.h"

#include <algorithm>

#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::plan {

using errors::Error;
using errors::Reason;

bool Operation::OperandsSized() const {
  return std::ranges::all_of(uses_,
                             [](const Use& use) { return (*use.operand)->shape.has_value(); });
}

void Operation::UsesSnapshotOf(const Operand& operand) {
  Uses(operand);
  // Plan::TakeSnapshots fills it.
  if (operand->ClientCanChange()) operand->buffer = {nullptr, operand->bytes(), true};
}

void Operation::Makes(Result& result) {
  results_.push_back(&result);
  if (const Into* into = result.goes<Into>()) Uses(into->slice, Mode::kWrite);
}

absl::Status Operation::CheckApart(const Operand& written, const Operand* except) const {
  for (const auto& [operand, mode] : uses_) {
    if (operand == &written || operand == except || !written->Overlaps(*operand->value)) continue;
    return Error(Reason::kOverlap, written.field, " overlaps ", operand->field, "; it may not");
  }
  return absl::OkStatus();
}

absl::Status Operation::CheckRoomsApart() const {
  absl::InlinedVector<const Value*, 3> rooms;
  for (const Result* result : results_) {
    const auto* response = result->goes<ToResponse>();
    if (response == nullptr || response->room == nullptr) continue;
    const auto overlaps = [&](const Value* other) { return response->room->Overlaps(*other); };
    const auto operand_of = [](const Use& use) { return use.operand->value.get(); };
    if (std::ranges::any_of(rooms, overlaps) || std::ranges::any_of(uses_, overlaps, operand_of)) {
      return Error(Reason::kOverlap, "the room for ", result->field,
                   " overlaps an operand or another result; it may not");
    }
    rooms.push_back(response->room.get());
  }
  return absl::OkStatus();
}

absl::Status Operation::CheckResultsApart() const {
  for (const Result* result : results_) {
    if (const Into* into = result->goes<Into>()) PRIMD_RETURN_IF_ERROR(CheckApart(into->slice));
  }
  return absl::OkStatus();
}

}  // namespace primd::plan
