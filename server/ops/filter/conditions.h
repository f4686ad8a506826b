// Takes filters from the trees that were asked for to the list that kernels run.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kernels/filter/filter.h"
#include "server/plan/operand.h"

namespace primd::plan {

// A condition on a column or, if it has `parts`, a group of filters.
struct Filter {
  enum Join : uint8_t { kAllOf, kAnyOf, kNoneOf };

  static Filter NotNull(Operand column) { return {.column = std::move(column), .not_null = true}; }

  Operand column{};
  std::optional<kernels::Condition::Bound> lo{};
  std::optional<kernels::Condition::Bound> hi{};
  std::optional<Operand> values{};  // Of a set, in place of the bounds.
  Join join = kAllOf;
  std::vector<Filter> parts{};
  bool not_null = false;  // In place of the bounds too.
};

// One of the filters that an item must all pass, as it would run by itself. It borrows the columns.
struct Term {
  bool operator==(const Term& other) const;

  std::vector<kernels::Condition> conditions;
  std::vector<const Value*> columns;
  std::string sets;
};

// The filters must have passed Selection::Check. Ranges of one column become one.
std::vector<Term> TermsOf(std::span<const Filter> filters);

// Terms that run together, each once.
class Conditions {
 public:
  // Returns the marks of an item that fails any of them. If they do not fit, it adds none.
  std::optional<uint32_t> Add(std::span<const Term> terms);

  const std::vector<Term>& terms() const { return terms_; }
  const kernels::Filter& filter() const { return filter_; }
  const std::vector<const Value*>& columns() const { return columns_; }
  const std::string& sets() const { return sets_; }

 private:
  void Append(const Term& term);

  std::vector<Term> terms_;
  kernels::Filter filter_;
  std::vector<const Value*> columns_;
  std::string sets_;
};

}  // namespace primd::plan
