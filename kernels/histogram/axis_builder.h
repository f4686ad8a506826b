#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "kernels/histogram/axis.h"

namespace primd::kernels {

// The most that the table of so many bins can take.
uint64_t MostTableBytes(uint32_t bins, ElementType sample_type);

// Makes an Axis and its table from any edges. Millions take a while, so it works a piece at a time.
class AxisBuilder {
 public:
  // The last bin takes samples that equal its upper edge, unless it has an `open_end`.
  static std::unique_ptr<AxisBuilder> For(ElementType sample_type, ElementType edge_type,
                                          uint32_t bins, bool open_end);
  virtual ~AxisBuilder() = default;

  // Takes the next of the bins + 1 edges, as elements of their type. They may repeat and be
  // infinite, but may neither decrease nor be NaN.
  virtual void Add(std::span<const std::byte> edges) = 0;
  // Once it has them all: does one more piece, and returns whether that was the last.
  virtual bool Continue() = 0;

  virtual const Axis& axis() const = 0;
  virtual const std::string& table() const = 0;
};

}  // namespace primd::kernels
