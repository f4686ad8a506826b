// Histograms as text for people, as CSV, and as JSON, written as it is made.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/print/elements.h"
#include "primd/histogram.h"

namespace primd::cli {

// What bars are drawn on.
struct Terminal {
  int columns = 0;      // 0 if it is none.
  bool blocks = false;  // Whether it shows Unicode's block elements.

  static Terminal OfStandardOutput();
};

// What a histogram's numbers stand for, if they are not plain.
struct Meanings {
  struct Axis {
    std::optional<LogicalType> logical{};  // Of its edges.
    std::optional<LabelList> labels{};     // One for each bin, in their place.
  };

  std::vector<Axis> axes{};
  std::optional<LogicalType> statistic{};
};

using TextSink = std::function<absl::Status(std::string_view)>;

// For a terminal: one bar a bin or, with two axes, a table. With more, and in CSV and TSV: a
// header, and a row for each bin. The results must be on the host, with their edges.
absl::Status WriteHistogram(const HistogramResult& result, const Meanings& meanings, Style style,
                            Terminal terminal, const TextSink& sink);

}  // namespace primd::cli
