#include "server/ops/filter/conditions.h"

#include <algorithm>
#include <utility>

namespace primd::plan {
namespace {

using kernels::Condition;
using kernels::kFirstTermMark;

Condition ConditionOf(const Filter& leaf, std::string& sets) {
  const Value& column = *leaf.column.value;
  // Only its bits tell a float's null from another NaN.
  const ElementType type =
      leaf.not_null && IsFloat(column.type) ? UnsignedLike(column.type) : column.type;
  const Value* set = leaf.values ? leaf.values->value.get() : nullptr;
  const Condition condition =
      set != nullptr ? Condition::Among(type, set->type, {set->buffer.data, set->bytes()}, sets)
                     : Condition::Between(type, leaf.lo, leaf.hi);
  const std::optional<uint64_t> null = column.null_bits();
  return null && IsInteger(type) ? condition.Without(*null, sets) : condition;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than kMaxFilterDepth.

uint32_t ConditionsIn(const Filter& filter) {
  uint32_t count = filter.parts.empty() ? 1 : 0;
  for (const Filter& part : filter.parts) count += ConditionsIn(part);
  return count;
}

// Where an item goes next: to a later condition or, past the last, out of the term.
struct Jump {
  uint32_t to;
  bool fails;

  uint32_t MarksFrom(uint32_t index) const {
    return ((1U << to) - (2U << index)) | (fails ? kFirstTermMark : 0);
  }
};

void AppendTo(Term& term, const Filter& filter, Jump if_true, Jump if_false) {
  if (filter.parts.empty()) {
    Condition condition = ConditionOf(filter, term.sets);
    condition.marks_if_true = if_true.MarksFrom(term.conditions.size());
    condition.marks_if_false = if_false.MarksFrom(term.conditions.size());
    term.conditions.push_back(condition);
    term.columns.push_back(filter.column.value.get());
    return;
  }
  if (filter.join == Filter::kNoneOf) std::swap(if_true, if_false);
  for (const Filter& part : filter.parts) {
    const Jump next{static_cast<uint32_t>(term.conditions.size()) + ConditionsIn(part), false};
    const bool goes_on = &part != &filter.parts.back();
    const bool needs_all = filter.join == Filter::kAllOf;
    AppendTo(term, part, goes_on && needs_all ? next : if_true,
             goes_on && !needs_all ? next : if_false);
  }
}

bool IsPlainRange(const Term& term) {
  const Condition& first = term.conditions.front();
  return term.conditions.size() == 1 && !first.is_set && first.marks_if_true == 0;
}

void AddTerms(std::span<const Filter> filters, std::vector<Term>& terms) {
  for (const Filter& filter : filters) {
    if (!filter.parts.empty() && filter.join == Filter::kAllOf) {
      AddTerms(filter.parts, terms);
      continue;
    }
    Term term;
    AppendTo(term, filter, {ConditionsIn(filter), false}, {ConditionsIn(filter), true});
    const auto twin = std::ranges::find_if(terms, [&](const Term& earlier) {
      return IsPlainRange(term) && IsPlainRange(earlier) &&
             earlier.columns[0]->IsSameAs(*term.columns[0]) &&
             earlier.conditions[0].type == term.conditions[0].type;
    });
    if (twin == terms.end()) {
      terms.push_back(std::move(term));
    } else {
      twin->conditions[0] = twin->conditions[0].Within(term.conditions[0]);
    }
  }
}

// NOLINTEND(misc-no-recursion)

}  // namespace

bool Term::operator==(const Term& other) const {
  const auto same = [](const Value* a, const Value* b) { return a->IsSameAs(*b); };
  return conditions == other.conditions && std::ranges::equal(columns, other.columns, same) &&
         sets == other.sets;
}

std::vector<Term> TermsOf(std::span<const Filter> filters) {
  std::vector<Term> terms;
  AddTerms(filters, terms);
  return terms;
}

std::optional<uint32_t> Conditions::Add(std::span<const Term> terms) {
  size_t count = filter_.count;
  for (const Term& term : terms)
    count += std::ranges::count(terms_, term) == 0 ? term.conditions.size() : 0;
  if (count > kMaxFilterConditions) return std::nullopt;
  uint32_t marks = 0;
  for (const Term& term : terms) {
    const size_t index = std::ranges::find(terms_, term) - terms_.begin();
    if (index == terms_.size()) Append(term);
    marks |= kFirstTermMark << index;
  }
  return marks;
}

void Conditions::Append(const Term& term) {
  const auto moved = [first = filter_.count, index = terms_.size()](uint32_t marks) {
    return marks % kFirstTermMark << first | (marks & kFirstTermMark) << index;
  };
  uint32_t skipped = 0;
  for (Condition condition : term.conditions) {
    condition.marks_if_true = moved(condition.marks_if_true);
    condition.marks_if_false = moved(condition.marks_if_false);
    condition.skip_mark = skipped & 1U << filter_.count;
    skipped |= condition.marks_if_true | condition.marks_if_false;
    if (condition.is_set) condition.lo += sets_.size();
    filter_.conditions[filter_.count++] = condition;
  }
  columns_.insert(columns_.end(), term.columns.begin(), term.columns.end());
  sets_ += term.sets;
  filter_.set_bytes = sets_.size();
  terms_.push_back(term);
}

}  // namespace primd::plan
