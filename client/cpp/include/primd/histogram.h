// The arguments and results of histograms. docs/histogram.md has the rules.
//
//   client.Histogram(delay, {.count = 200});
//   client.Histogram({.x = delay, .y = distance, .where = {{hour, 6, 9}}},
//                    {.x = {.count = 200}, .y = primd::Bins{.edges = miles}});
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "primd/execution.h"
#include "primd/filter.h"
#include "primd/operand.h"

namespace primd {

// For integer bins, `hi` is the last integer.
struct BinRange {
  Number lo;
  Number hi;
};

// One bin for each integer. Without a range, they run from 0 to the greatest sample.
struct IntegerBins {
  uint64_t min_count = 0;
};

// Give one of `count`, `edges` and `integers`.
struct Bins {
  uint64_t count = 0;                 // Of even bins.
  std::optional<BinRange> range{};    // By default, that of the selected samples.
  std::optional<Operand> range_of{};  // Other samples, whose own range is taken.
  std::optional<Operand> edges{};
  std::optional<IntegerBins> integers{};
  bool open_end = false;     // The last bin leaves out its upper edge.
  bool f64_edges = false;    // Also for samples of a narrower float type.
  bool skip_nan = false;     // The default range passes over NaN and infinities.
  bool logarithmic = false;  // The `count` bins are even in the logarithm.
  bool f64_steps = false;    // Even edges of the default range are worked out in f64, as by SciPy.
};

struct Axes {
  Bins x;
  std::optional<Bins> y{};
  std::vector<Bins> more{};  // Up to six after those.
};

// The samples are pixels of `count` interleaved channels, which are counted apart.
struct Channels {
  uint32_t count = 0;
  std::vector<uint32_t> selected{};  // By default, all.
};

// A rectangle of an image, or of each in a stack. Columns are in pixels, and the offset and the
// strides in elements. By default there are no gaps.
struct Region {
  uint64_t offset = 0;
  uint64_t columns;
  uint64_t rows;
  std::optional<uint64_t> row_stride{};
  uint64_t frames = 1;
  std::optional<uint64_t> frame_stride{};
};

// Consecutive parts of the samples, which are counted apart.
struct Segments {
  uint64_t count = 0;  // Of one length, unless there are offsets.
  std::optional<Operand> offsets{};
  std::optional<uint64_t> first{};  // Lets a fill cover an accumulator's segments from this one on.
};

// Weights, the mask, filters and segments go by the samples, or pixels, of the region.
struct Samples {
  Operand x;
  std::optional<Operand> y{};
  std::optional<Operand> weights{};
  std::optional<Operand> mask{};  // Samples with a 0 are left out.
  std::vector<RangeFilter> where{};
  std::optional<Channels> channels{};
  std::optional<Region> region{};
  std::optional<Segments> segments{};
  std::optional<Filter> filter{};   // They must pass it, and all of `where`.
  std::vector<Operand> more{};      // The coordinates after `y`.
  std::optional<Operand> values{};  // Of a statistic.
};

// What to find of each bin's values. Without values and bins, it is found of all of `x`. Numbered
// as on the wire, where histogram.proto has their types.
enum class Statistic : uint8_t { kCount = 1, kSum, kIntegerSum, kMean, kStd, kMin, kMax };

// A result that the histogram does not have stays empty, and may not be sent to an array.
struct HistogramOptions {
  bool return_edges = false;  // Of all axes.
  Placement counts_to{};
  Placement flow_to{};
  Placement edges_to{};  // Giving it asks for them.
  Placement y_edges_to{};
  Placement squares_to{};
  Placement flow_squares_to{};
  std::vector<Placement> more_edges_to{};
  bool skip_squares = false;  // Which is quicker.
  // On several axes, has the flow tell apart where a sample lies along the others, as
  // histogram.proto lays out. A snapshot can only if the accumulator has no segments or channels.
  bool flow_bins = false;
  std::optional<Statistic> statistic{};
  Placement statistic_to{};
  Placement means_to{};  // Of kStd. Giving it asks for them.
};

struct HistogramResult {
  // Of i64 or, with weights, f64. The shapes start with [segments, channels], where there are any.
  Output counts;
  Output flow;   // For each axis, the samples below its bins, above them, and NaN.
  Output edges;  // Empty unless asked for.
  Execution execution;
  Output y_edges{};
  Output squares{};  // Of the weights, if there are any.
  Output flow_squares{};
  bool open_end = false;  // As it always is for integer bins.
  bool y_open_end = false;
  std::vector<Output> more_edges{};
  std::vector<bool> more_open_ends{};
  bool flow_bins = false;  // Whether the flow has them.
  Output statistic{};
  Output means{};
};

// Results to add to an accumulator, with the sizes that its snapshot with `flow_bins` has. The
// caller must see that they have its edges.
struct HistogramContents {
  Operand counts;
  Operand flow;
  std::optional<Operand> squares{};
  std::optional<Operand> flow_squares{};
};

// An accumulator takes a fill of one id once, however often it is sent.
struct FillId {
  std::string writer;
  uint64_t sequence = 0;
};

struct FillOptions {
  std::optional<FillId> id{};
};

struct FillResult {
  bool repeated = false;  // Its id had been taken before, so nothing was added.
  Execution execution{};
};

}  // namespace primd
