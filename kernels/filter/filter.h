// Filters as kernels run them: a list of conditions, through which each item goes in order.
//
// An item has a word of marks, which starts as 0. A condition adds one set of marks if it holds,
// and another if not. The low half has a mark for each condition that the item is to skip, which is
// how `and`, `or` and `not` need no stack. The high half has one for each term that it has failed.
// A term is one of the filters that an item must all pass.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/contract.h"
#include "kernels/core/element_type.h"
#include "kernels/filter/thresholds.h"

namespace primd::kernels {

inline constexpr uint32_t kFirstTermMark = 1 << kMaxFilterConditions;
inline constexpr uint32_t kAllTermMarks = ~(kFirstTermMark - 1);
// No condition skips the first, so that one's mark is free to stand for an item that does not
// exist.
inline constexpr uint32_t kPastEndMark = 1;
static_assert(2 * kMaxFilterConditions <= 32);

// Whether an item's key in a column lies in a range, or in a set. NaN lies in neither.
struct Condition {
  struct Bound {
    Exact value;
    bool integer;  // As opposed to a double.
    bool open;
    bool exact = false;
  };

  // Bounds act as Python's numbers do in NumPy: rounded to a float column's type, unless they are
  // `exact`, and for integers exact unless they are doubles. None may be NaN.
  static Condition Between(ElementType type, std::optional<Bound> lo, std::optional<Bound> hi);
  // As numpy.isin. It appends to `sets` the keys at which the set starts and ends, in turn, unless
  // a range will do.
  static Condition Among(ElementType type, ElementType value_type,
                         std::span<const std::byte> values, std::string& sets);
  // For integers: it does not hold for the one with these bits. A set must be the last in `sets`.
  Condition Without(uint64_t bits, std::string& sets) const;
  // Of two ranges of one type.
  Condition Within(const Condition& other) const;

  // Whether it is a whole term, which an item fails if it does not hold.
  constexpr bool StandsAlone() const { return (skip_mark | marks_if_true) == 0; }
  bool operator==(const Condition&) const = default;

  uint64_t lo = 0;  // ToBits of a key or, for a set, where its keys start in the sets, in bytes.
  uint64_t hi = 0;  // Likewise, or their number.
  uint32_t marks_if_true = 0;
  uint32_t marks_if_false = kFirstTermMark;
  uint16_t skip_mark = 0;  // None if no item skips it.
  ElementType type{};
  bool is_set = false;
};

struct Filter {
  uint32_t count = 0;
  uint32_t set_bytes = 0;
  std::array<Condition, kMaxFilterConditions> conditions{};
};

}  // namespace primd::kernels
