#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/scan.h"

namespace primd::kernels {

// All that a scan has combined so far, kept on the host between its pieces and between calls.
// A float sum is held as two doubles, so that no number of cuts costs accuracy.
class ScanCarry {
 public:
  // Before the first element.
  explicit ScanCarry(const ScanSpec& spec);

  // Nothing, unless `bytes` are the Encode of a scan with this operator and output type.
  static std::optional<ScanCarry> Decode(const ScanSpec& spec, std::string_view bytes);
  std::string Encode() const;

  // Takes in a piece's kTotal.
  void Add(uint64_t total);

  // For the next piece's ScanSpec::carry.
  uint64_t bits() const { return state_.bits; }

 private:
  struct State {
    uint64_t bits = 0;
    double residue = -0.0;  // What rounding a float sum to `bits` left out.
  };

  std::string Tag() const;

  ScanSpec spec_;
  State state_;
};

}  // namespace primd::kernels
