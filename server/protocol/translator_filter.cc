// The Translator's filters, and the operations that take little else: selections and quantiles.

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/strip.h"
#include "base/contract.h"
#include "base/status_macros.h"
#include "server/ops/filter/select.h"
#include "server/ops/histogram/quantile.h"
#include "server/protocol/fields.h"
#include "server/protocol/translator.h"

namespace primd::protocol {

using errors::Error;
using errors::Reason;

absl::StatusOr<plan::Filter> Translator::ToFilter(const v1::RangeFilter& filter,
                                                  const char* field) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(filter, field));
  plan::Filter result;
  PRIMD_ASSIGN_OR_RETURN(result.column, ToColumn(filter.has_column(), filter.column(), field));
  const std::string path(absl::StripSuffix(field, "column"));
  const auto bound = [&](const v1::Number& number, bool open,
                         const char* member) -> absl::StatusOr<kernels::Condition::Bound> {
    PRIMD_ASSIGN_OR_RETURN(const plan::AnyNumber value, ToNumber(number, path.c_str(), member));
    return kernels::Condition::Bound{ToExact(value), !std::holds_alternative<double>(value), open,
                                     filter.exact()};
  };
  // A bound that is said to be open must be there.
  if (filter.has_lo() || filter.lo_open()) {
    PRIMD_ASSIGN_OR_RETURN(result.lo, bound(filter.lo(), filter.lo_open(), "lo"));
  }
  if (filter.has_hi() || filter.hi_open()) {
    PRIMD_ASSIGN_OR_RETURN(result.hi, bound(filter.hi(), filter.hi_open(), "hi"));
  }
  return result;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than kMaxFilterDepth.
absl::StatusOr<plan::Filter> Translator::ToFilter(const v1::Filter& filter, uint32_t depth) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(filter, "filter"));
  if (depth > kMaxFilterDepth)
    return Error(Reason::kLimitExceeded, "filter nests more than ", kMaxFilterDepth,
                 " deep, and a retry will not help");
  if (filter.has_range()) return ToFilter(filter.range(), "a filter's column");
  if (filter.has_not_null()) {
    PRIMD_ASSIGN_OR_RETURN(const auto column,
                           ToColumn(true, filter.not_null(), "a filter's column"));
    return plan::Filter::NotNull(column);
  }
  plan::Filter result;
  if (filter.has_set()) {
    const v1::SetFilter& set = filter.set();
    PRIMD_RETURN_IF_ERROR(CheckKnown(set, "a filter's set"));
    PRIMD_ASSIGN_OR_RETURN(result.column,
                           ToColumn(set.has_column(), set.column(), "a filter's column"));
    PRIMD_ASSIGN_OR_RETURN(result.values,
                           ToOperand(set.has_values(), set.values(), "a filter's values"));
    return result;
  }
  const v1::Filters* group = &filter.all_of();
  if (filter.has_any_of())
    std::tie(group, result.join) = std::pair(&filter.any_of(), plan::Filter::kAnyOf);
  if (filter.has_none_of())
    std::tie(group, result.join) = std::pair(&filter.none_of(), plan::Filter::kNoneOf);
  PRIMD_RETURN_IF_ERROR(CheckKnown(*group, "filter"));
  if (group->filters().empty()) return Missing("a filter's range, set or group of filters");
  for (const v1::Filter& part : group->filters()) {
    PRIMD_ASSIGN_OR_RETURN(result.parts.emplace_back(), ToFilter(part, depth + 1));
  }
  return result;
}

absl::StatusOr<plan::Selection::Arguments> Translator::ToSelection(const v1::Operand* mask,
                                                                   const v1::Filter* filter) {
  plan::Selection::Arguments selection;
  if (mask != nullptr) {
    PRIMD_ASSIGN_OR_RETURN(selection.mask, ToColumn(true, *mask, "mask"));
  }
  if (filter != nullptr) {
    PRIMD_ASSIGN_OR_RETURN(selection.where.emplace_back(), ToFilter(*filter, /*depth=*/1));
  }
  return selection;
}

absl::Status Translator::Translate(const v1::SelectRequest& request, v1::SelectResponse& response) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request, "the request"));
  if (!v1::Selected_IsValid(request.gives()))
    return UnknownEnum("gives", request.gives(), "Selected");
  plan::Select::Arguments arguments;
  arguments.gives = static_cast<kernels::PackSpec::Gives>(request.gives());
  PRIMD_ASSIGN_OR_RETURN(arguments.input,
                         ToOptionalColumn(request.has_input(), request.input(), "input"));
  PRIMD_ASSIGN_OR_RETURN(arguments.selection, SelectionOf(request));
  if (request.has_limit()) arguments.limit = request.limit();
  const plan::Form form = arguments.input ? arguments.input->form : plan::Form::kBytes;
  PRIMD_ASSIGN_OR_RETURN(arguments.output_to, ToPlacement(request.output_to(), "output_to", form));
  PRIMD_ASSIGN_OR_RETURN(const auto* select, plan_.Add<plan::Select>(std::move(arguments)));
  Show(*select->results()[0], [&response] { return response.mutable_output(); });
  return absl::OkStatus();
}

absl::Status Translator::Translate(const v1::QuantileRequest& request,
                                   v1::QuantileResponse& response) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request, "the request"));
  if (!v1::QuantileMethod_IsValid(request.method()))
    return UnknownEnum("method", request.method(), "QuantileMethod");
  if (std::cmp_greater(request.q_size(), kMaxQuantiles)) {
    return Error(Reason::kLimitExceeded, "q has ", request.q_size(), " quantiles; it may have ",
                 kMaxQuantiles, ", so ask for the rest in another request");
  }
  plan::Quantile::Arguments arguments{.samples = {},
                                      .q = {request.q().begin(), request.q().end()},
                                      .rule = static_cast<QuantileRule>(request.method()),
                                      .skip_nan = request.skip_nan(),
                                      .keep_type = request.keep_type()};
  PRIMD_ASSIGN_OR_RETURN(arguments.samples,
                         ToColumn(request.has_samples(), request.samples(), "samples"));
  PRIMD_ASSIGN_OR_RETURN(arguments.selection, SelectionOf(request));
  if (request.has_rows()) arguments.rows = request.rows();
  PRIMD_ASSIGN_OR_RETURN(arguments.output_to,
                         ToPlacement(request.output_to(), "output_to", arguments.samples.form));
  PRIMD_ASSIGN_OR_RETURN(const auto* quantile, plan_.Add<plan::Quantile>(std::move(arguments)));
  Show(*quantile->results()[0], [&response] { return response.mutable_output(); });
  return absl::OkStatus();
}

}  // namespace primd::protocol
