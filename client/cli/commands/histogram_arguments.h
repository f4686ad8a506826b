#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "primd/histogram.h"

namespace primd::cli {

// The flags of `histogram`. A string that names an input is empty if its flag is not given.
struct HistogramArguments {
  struct Axis {
    bool given = false;     // Any of its flags.
    bool has_kind = false;  // A count, edges or integers.
    Bins bins{};
    std::string edges{};                // An input that has them.
    std::vector<std::string> listed{};  // Its edges or, with `is_range`, the ends of its range.
    bool is_range = false;
  };
  struct MoreAxis {
    std::string samples;
    Axis axis;
  };

  Axis x;
  Axis y;
  std::string y_samples;
  std::string weights;
  std::vector<MoreAxis> more;
  std::optional<Statistic> statistic;
  std::string values;
  std::optional<Channels> channels;
  std::optional<std::array<uint64_t, 4>> region;  // Left, top, width and height.
  bool rows = false;
  std::optional<uint64_t> segments;
  std::string offsets;

  std::string new_accumulator;
  std::string into;
  FillOptions fill;

  // Whether any flag of these says more about the samples.
  bool DescribesSamples() const {
    return !(y_samples + weights + values + offsets).empty() || !more.empty() || statistic ||
           channels || region || rows || segments;
  }
};

}  // namespace primd::cli
