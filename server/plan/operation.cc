#include "server/plan/operation.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::plan {

using errors::Error;
using errors::Reason;

Result::Result(const char* name, Placement where)
    : field(name),
      placement(std::move(where)),
      value(goes<Into>() != nullptr ? goes<Into>()->slice.value : std::make_shared<Value>()) {
  if (goes<ToNewArray>() != nullptr) value->region.on_device = true;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the value.
absl::Status Result::Describe(ElementType type, std::optional<Shape> shape) {
  const Into* into = goes<Into>();
  if (into == nullptr) {
    value->type = type;
    value->shape = std::move(shape);
    return absl::OkStatus();
  }
  if (value->type != type) {
    return Error(Reason::kInvalidType, into->slice.field, " holds ", NameOf(value->type),
                 "; it must hold ", NameOf(type));
  }
  const Value made{type, std::move(shape)};
  if (made.shape && made.count() != value->count()) {
    return Error(Reason::kInvalidShape, into->slice.field, " has ", value->count(),
                 " elements; it must have ", made.count());
  }
  return absl::OkStatus();
}

std::string Result::TakeBytes() {
  if (pending.size == 0) return std::move(bytes);
  return {reinterpret_cast<const char*>(pending.data), pending.size};
}

bool Operation::OperandsSized() const {
  return std::ranges::all_of(uses_,
                             [](const Use& use) { return (*use.operand)->shape.has_value(); });
}

void Operation::Trusts(const Operand& operand) {
  Uses(operand);
  // Plan::TakeSnapshots fills it.
  if (operand->shared != nullptr) operand->region = {nullptr, operand->bytes(), true};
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

absl::Status Operation::CheckResultsApart() const {
  for (const Result* result : results_) {
    if (const Into* into = result->goes<Into>()) PRIMD_RETURN_IF_ERROR(CheckApart(into->slice));
  }
  return absl::OkStatus();
}

}  // namespace primd::plan
