// The Exchange's filters, selections and quantiles.

#include <algorithm>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "base/contract.h"
#include "client/cpp/requests/exchange.h"
#include "client/cpp/types/errors.h"
#include "client/cpp/types/operands.h"

namespace primd::internal {
namespace {

// The most, as far as the arguments show.
uint64_t SelectedBytes(const SelectSource& source, const SelectOptions& options) {
  const auto* input = std::get_if<Operand>(&source);
  OperandSize all = input != nullptr ? Measure(*input) : OperandSize();
  if (input == nullptr) {
    ForEachColumn(options, [&](const Operand& column) { all.count = Measure(column).count; });
    all.bytes = all.count * (std::get<Selected>(source) == Selected::kMask ? 1 : sizeof(int64_t));
  }
  return all.bytes / std::max<uint64_t>(all.count, 1) *
         std::min(all.count, options.limit.value_or(all.count));
}

}  // namespace

void Exchange::Set(const RangeFilter& filter, v1::RangeFilter& message) {
  Set(filter.column, *message.mutable_column(), Way::kSlot);
  if (filter.lo) SetNumber(*filter.lo, *message.mutable_lo());
  if (filter.hi) SetNumber(*filter.hi, *message.mutable_hi());
  message.set_lo_open(filter.lo_open);
  message.set_hi_open(filter.hi_open);
  message.set_exact(filter.exact);
}

// The server could not parse a message that nests very deep, nor its neighbours.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than kMaxFilterDepth.
void Exchange::Set(const Filter& filter, v1::Filter& message, uint32_t depth) {
  if (depth > kMaxFilterDepth) {
    status_.Update(Refusal(absl::StatusCode::kResourceExhausted, "LIMIT_EXCEEDED",
                           absl::StrCat("filter nests more than ", kMaxFilterDepth,
                                        " deep, and a retry will not help")));
  } else if (const auto* range = std::get_if<RangeFilter>(&filter.kind)) {
    Set(*range, *message.mutable_range());
  } else if (const auto* set = std::get_if<SetFilter>(&filter.kind)) {
    Set(set->column, *message.mutable_set()->mutable_column(), Way::kSlot);
    Set(set->values, *message.mutable_set()->mutable_values(), Way::kOnlyMessage);
  } else if (const auto* not_null = std::get_if<NotNullFilter>(&filter.kind)) {
    Set(not_null->column, *message.mutable_not_null(), Way::kSlot);
  } else {
    const auto& [join, parts] = std::get<Filter::Group>(filter.kind);
    constexpr std::array kGroups = {&v1::Filter::mutable_all_of, &v1::Filter::mutable_any_of,
                                    &v1::Filter::mutable_none_of};
    v1::Filters& group = *(message.*kGroups[static_cast<size_t>(join)])();
    for (const Filter& part : parts) Set(part, *group.add_filters(), depth + 1);
  }
}

void Exchange::Set(const SelectSource& source, const SelectOptions& options,
                   v1::SelectRequest& request) {
  if (const auto* input = std::get_if<Operand>(&source)) {
    Set(*input, *request.mutable_input(), Way::kSlot);
  } else {
    request.set_gives(static_cast<v1::Selected>(std::get<Selected>(source)));
  }
  SetSelection(options, request);
  if (options.limit) request.set_limit(*options.limit);
  Set(Resolved(options.output_to), SelectedBytes(source, options), *request.mutable_output_to());
}

void Exchange::Set(const Operand& samples, const QuantileOptions& options,
                   v1::QuantileRequest& request) {
  Set(samples, *request.mutable_samples(), Way::kAny);
  request.mutable_q()->Add(options.q.begin(), options.q.end());
  request.set_method(static_cast<v1::QuantileMethod>(options.method));
  SetSelection(options, request, Way::kAny);
  if (options.rows) request.set_rows(*options.rows);
  request.set_skip_nan(options.skip_nan);
  request.set_keep_type(options.keep_type);
  Set(Resolved(options.output_to), options.q.size() * options.rows.value_or(1) * sizeof(double),
      *request.mutable_output_to());
}

absl::StatusOr<SelectResult> Exchange::Take(v1::SelectResponse& response,
                                            const SelectOptions& options) {
  PRIMD_ASSIGN_OR_RETURN(Output output,
                         Take(*response.mutable_output(), Resolved(options.output_to)));
  return SelectResult{std::move(output), ToExecution(response.execution())};
}

absl::StatusOr<QuantileResult> Exchange::Take(v1::QuantileResponse& response,
                                              const QuantileOptions& options) {
  PRIMD_ASSIGN_OR_RETURN(Output output,
                         Take(*response.mutable_output(), Resolved(options.output_to)));
  return QuantileResult{std::move(output), ToExecution(response.execution())};
}

}  // namespace primd::internal
