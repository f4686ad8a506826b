// Which samples take part in a call. docs/analysis.md has the rules and the limits.
//
//   const primd::Filter late = primd::RangeFilter{.column = delay, .lo = 15};
//   const primd::Filter ours = primd::SetFilter{carrier, std::vector{3, 7}};
//   client.Select(flight, {.filter = late & ~ours});
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "primd/operand.h"

namespace primd {

// Keeps the samples whose element of `column` lies between the bounds that are given. NaN and nulls
// never do, so without bounds it keeps all but those.
struct RangeFilter {
  Operand column;
  std::optional<Number> lo{};
  std::optional<Number> hi{};
  bool lo_open = false;
  bool hi_open = false;
  bool exact = false;  // By default the bounds are first rounded to a float column's type.
};

// Keeps those whose element equals one of the values, which must be in this process's own memory.
struct SetFilter {
  Operand column;
  Operand values;
};

// Keeps those whose element is not null. NaN is not null.
struct NotNullFilter {
  Operand column;
};

// NOLINTBEGIN(misc-no-recursion): to copy a tree is to copy its parts.
struct Filter {
  enum class Join : uint8_t { kAllOf, kAnyOf, kNoneOf };
  struct Group {
    Join join;
    std::vector<Filter> parts;
  };

  // NOLINTBEGIN(google-explicit-constructor): each of these is passed as it is.
  Filter(RangeFilter range) : kind(std::move(range)) {}
  Filter(SetFilter set) : kind(std::move(set)) {}
  Filter(NotNullFilter not_null) : kind(std::move(not_null)) {}
  Filter(Group group) : kind(std::move(group)) {}
  // NOLINTEND(google-explicit-constructor)

  std::variant<RangeFilter, SetFilter, Group, NotNullFilter> kind;
};
// NOLINTEND(misc-no-recursion)

Filter operator&(Filter a, Filter b);
Filter operator|(Filter a, Filter b);
Filter operator~(Filter filter);

}  // namespace primd
