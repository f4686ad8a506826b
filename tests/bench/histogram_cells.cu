// Histograms, beside cub::DeviceHistogram where it has the option, and checked by a plain search of
// the edges.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cub/device/device_histogram.cuh>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/histogram/spec.h"
#include "tests/bench/kernel_harness.cuh"
#include "tests/support/build_axis.h"

namespace primd::bench {
namespace {

using kernels::HistogramSpec;
using kernels::Keeps;

enum class Data : uint8_t { kUniform, kSkewed, kConstant, kOnEdges, kNineDecades, kSixtyDecades };
constexpr std::array kDataNames = {"uniform",  "skewed",    "constant",
                                   "on-edges", "9-decades", "60-decades"};

// So far, from 0 to 1, through the decades of such data.
__host__ __device__ double Logarithmic(Data data, double fraction) {
  return pow(10.0, (data == Data::kNineDecades ? 9 : 60) * (fraction - 0.5));
}

// A cell has at most one option. Weights, a third axis and the filter's column are f32.
enum class Option : uint8_t {
  kNone,
  kUneven,
  kChannels,
  kTwoAxes,
  kWeighted,
  kFiltered,
  kRows,
  kShortRows,
  kThreeAxes,
  kSums,  // Of weights, without their squares.
  kMeans,
};
constexpr std::array kOptionNames = {"",          "/uneven",   "/3-of-4", "/2-D",
                                     "/weighted", "/filtered", "/rows",   "/short-rows",
                                     "/3-D",      "/sums",     "/means"};

struct Case {
  uint32_t bins;  // Of each axis.
  Data data = Data::kUniform;
  Option option = Option::kNone;

  constexpr uint32_t Channels() const { return option == Option::kChannels ? 4 : 1; }
  constexpr uint32_t Counted() const { return option == Option::kChannels ? 3 : 1; }
  constexpr uint32_t Axes() const {
    if (option == Option::kThreeAxes) return 3;
    return option == Option::kTwoAxes ? 2 : 1;
  }
  constexpr Keeps Kept() const {
    if (option == Option::kWeighted) return Keeps::kSumAndSquares;
    if (option == Option::kSums) return Keeps::kSum;
    return option == Option::kMeans ? Keeps::kSumAndCount : Keeps::kCount;
  }
  constexpr uint64_t SegmentLength(uint64_t items) const {
    if (option == Option::kRows) return std::min<uint64_t>(items, 1 << 20);
    return option == Option::kShortRows ? 1024 : items;
  }
};

// Floats lie in [0, 1) or in their decades, and integers in [0, bins).
template <typename T>
__host__ __device__ T Draw(Data data, uint32_t bins, uint64_t i) {
  uint64_t bits = RandomBits(data == Data::kConstant ? 0 : 4 * i);
  if (data == Data::kSkewed) {
    bits &= RandomBits(4 * i + 1) & RandomBits(4 * i + 2) & RandomBits(4 * i + 3);
  }
  if constexpr (std::is_integral_v<T>) return static_cast<T>(bits % bins);
  if (data == Data::kOnEdges) return static_cast<T>(static_cast<double>(bits % bins) / bins);
  const float fraction = static_cast<float>(bits >> 40) * 0x1p-24F;
  return static_cast<T>(data >= Data::kNineDecades ? Logarithmic(data, fraction) : fraction);
}

template <typename T>
DeviceArray<T> Column(uint64_t count, Data data, uint32_t bins, uint64_t seed) {
  DeviceArray<T> column(count);
  ForEachOnDevice(count, [=, items = column.data()] __device__(uint64_t i) {
    items[i] = Draw<T>(data, bins, seed + i);
  });
  return column;
}

// CUB's type for edges.
template <typename T>
using Level = std::conditional_t<std::is_integral_v<T>, int, T>;

// Uneven edges are logarithmic if the data is, and else sorted random draws.
template <typename T>
std::vector<Level<T>> EdgesOf(const Case& c) {
  std::vector<Level<T>> edges(c.bins + 1);
  for (uint32_t i = 0; i <= c.bins; ++i) {
    edges[i] = static_cast<Level<T>>(std::is_integral_v<T> ? i : static_cast<double>(i) / c.bins);
    if (c.option == Option::kUneven && i % c.bins != 0)
      edges[i] = Draw<T>(Data::kUniform, c.bins, ~i);
    if (c.data >= Data::kNineDecades)
      edges[i] = static_cast<Level<T>>(Logarithmic(c.data, static_cast<double>(i) / c.bins));
  }
  std::ranges::sort(edges);
  return edges;
}

template <typename T>
HistogramSpec SpecOf(const Case& c, uint64_t items, const kernels::Axis& axis) {
  const uint64_t length = c.SegmentLength(items);
  HistogramSpec spec{.segments = {items / length, length},
                     .weight_type = kernels::ElementType::kF32};
  spec.grid = {
      {axis, axis, axis}, c.Axes(), static_cast<uint32_t>(items / length), c.Counted(), c.Kept()};
  spec.selection.raster = {.columns = items,
                           .channels = static_cast<uint8_t>(c.Channels()),
                           .selected_count = static_cast<uint8_t>(c.Counted()),
                           .selected = {0, 1, 2}};
  if (c.option == Option::kFiltered) {
    spec.selection.filter.conditions[spec.selection.filter.count++] =
        kernels::Condition::Between(kernels::ElementType::kF32, std::nullopt, {{0.5, false, true}});
  }
  return spec;
}

// Weights are multiples of 2^-24, so their sums are exact in any order.
template <typename T>
void Check(const std::string& name, const Case& c, const kernels::Problem<HistogramSpec>& problem,
           const Level<T>* edges) {
  const kernels::Grid& grid = problem.spec.grid;
  const DeviceArray<double> expected(std::vector<double>(grid.Counters()));
  ForEachOnDevice(
      problem.spec.Items() * c.Channels(), [=, out = expected.data()] __device__(uint64_t i) {
        const auto bin_of = [&](uint32_t axis) {
          const T sample = problem.Get<T>(HistogramSpec::kSamples + axis)[i];
          uint64_t lo = 0;
          for (uint64_t hi = c.bins; hi - lo > 1;) {
            const uint64_t middle = (lo + hi) / 2;
            (sample < edges[middle] ? hi : lo) = middle;
          }
          return lo;
        };
        const auto* other = problem.Get<float>(HistogramSpec::kWeights);
        if (i % c.Channels() >= c.Counted() || (c.option == Option::kFiltered && other[i] >= 0.5F))
          return;
        uint64_t row = c.Channels() == 1 ? i / problem.spec.segments.length : i % c.Channels();
        for (uint32_t axis = 0; axis < c.Axes(); ++axis) row = row * c.bins + bin_of(axis);
        atomicAdd(out + row, c.Kept() != Keeps::kCount ? other[i] : 1);
      });
  MustAgree(name, grid.Counters(),
            [ours = problem.buffers[HistogramSpec::kCounters], weighted = grid.Weighted(),
             right = expected.data()] __device__(uint64_t i) {
              return right[i] == (weighted ? static_cast<double*>(ours)[i]
                                           : static_cast<double>(static_cast<uint64_t*>(ours)[i]));
            });
}

template <typename T>
cudaError_t CallCub(void* scratch, size_t& bytes, const Case& c, const DeviceArray<T>& samples,
                    const Level<T>* edges, int* counts) {
  using Cub = cub::DeviceHistogram;
  const auto count = static_cast<int>(samples.size());
  const auto levels = static_cast<int>(c.bins + 1);
  const auto hi = static_cast<Level<T>>(std::is_integral_v<T> ? c.bins : 1);
  if constexpr (std::is_same_v<T, float>) {
    if (c.option == Option::kUneven) {
      return Cub::HistogramRange(scratch, bytes, samples.data(), counts, levels, edges, count);
    }
  }
  if constexpr (std::is_same_v<T, uint8_t>) {
    if (c.option == Option::kChannels) {
      using cuda::std::array;
      return Cub::MultiHistogramEven<4, 3>(
          scratch, bytes, samples.data(), array{counts, counts + c.bins, counts + 2 * c.bins},
          array{levels, levels, levels}, array{0, 0, 0}, array{hi, hi, hi}, count / 4);
    }
  }
  return Cub::HistogramEven(scratch, bytes, samples.data(), counts, levels, Level<T>{0}, hi, count);
}

template <typename T>
void RunCell(const Harness& harness, const Case& c, int log_size, Floor floor) {
  constexpr kernels::ElementType kType = kernels::TypeOf<T>();
  const std::string name = std::string("histogram/") + NameOf(kType) + "/" +
                           std::to_string(c.bins) + kOptionNames[static_cast<int>(c.option)] + "/" +
                           kDataNames[static_cast<int>(c.data)] + "/2^" + std::to_string(log_size);
  if (!harness.report.Wants(name)) return;

  const uint64_t count = uint64_t{1} << log_size;
  const DeviceArray<T> x = Column<T>(count, c.data, c.bins, 0);
  const DeviceArray<T> y = Column<T>(count, c.data, c.bins, count);
  const DeviceArray<float> other = Column<float>(count, Data::kUniform, 1, 2 * count);
  const std::vector<Level<T>> host_edges = EdgesOf<T>(c);
  const DeviceArray edges(host_edges);
  const auto [axis, host_table] = test::BuildAxis(host_edges, kType);
  const DeviceArray table(std::vector(host_table.begin(), host_table.end()));
  const HistogramSpec spec = SpecOf<T>(c, count / c.Channels(), axis);
  const DeviceArray<std::byte> counters(spec.grid.CounterBytes());
  const DeviceArray other_bands(std::vector<uint64_t>{0});
  kernels::Problem<HistogramSpec> problem{spec, {x.data(), y.data(), other.data()}};
  std::fill_n(&problem.buffers[HistogramSpec::kTables], c.Axes(), table.data());
  problem.buffers[HistogramSpec::kCounters] = counters.data();
  problem.buffers[HistogramSpec::kOtherBands] = other_bands.data();
  problem.buffers[HistogramSpec::kWeights] = problem.buffers[HistogramSpec::kFilter] = other.data();

  const auto add = harness.WithScratch(problem);
  const auto ours = [&] {
    Must(cudaMemsetAsync(counters.data(), 0, counters.bytes()));
    add();
  };
  ours();
  Check<T>(name, c, problem, edges.data());
  const uint64_t bytes = spec.Items() * spec.BytesPerItem();
  if (c.option > Option::kChannels)
    return harness.TimeAlone(name, bytes, harness.read_rate, floor, ours);

  const DeviceArray<int> peer_counts(c.bins * c.Counted());
  const auto peer = WithCubScratch([&](void* scratch, size_t& scratch_bytes) {
    return CallCub(scratch, scratch_bytes, c, x, edges.data(), peer_counts.data());
  });
  harness.Time(name, bytes, harness.read_rate, floor, ours, peer);
}

template <typename T>
void RunSizes(const Harness& harness, const Case& c, Floor full_size_floor = {}) {
  for (const int log_size : kLogSizes) {
    RunCell<T>(harness, c, log_size, log_size == kLogSizes.back() ? full_size_floor : Floor{});
  }
}

}  // namespace

void RunHistogramCells(const Harness& harness) {
  constexpr Data kUniform = Data::kUniform;
  for (const Data data : {kUniform, Data::kSkewed, Data::kConstant}) {
    RunSizes<int32_t>(harness, {256, data}, {.of_limit = 0.8});
    // With 2,000 bins scaling rounds, so some samples must consult the edges.
    for (const uint32_t bins : {256, 2000, 2048, 8192}) {
      RunSizes<float>(harness, {bins, data}, {.of_limit = 0.8});
    }
  }
  RunSizes<float>(harness, {2000, Data::kOnEdges});
  RunSizes<float>(harness, {32768}, {.of_peer = 10});
  RunSizes<float>(harness, {1 << 20}, {.of_peer = 5});
  RunSizes<uint16_t>(harness, {65536}, {.of_limit = 0.4, .of_peer = 3});
  RunSizes<uint16_t>(harness, {65536, Data::kSkewed});
  RunSizes<uint8_t>(harness, {256}, {.of_peer = 1});
  RunSizes<uint8_t>(harness, {256, kUniform, Option::kChannels}, {.of_peer = 1});
  for (const uint32_t bins : {256, 2048}) {
    RunSizes<float>(harness, {bins, kUniform, Option::kUneven}, {.of_peer = 3});
  }
  for (const Data data : {Data::kNineDecades, Data::kSixtyDecades})
    RunSizes<float>(harness, {1000, data, Option::kUneven}, {.of_limit = 0.5});

  RunSizes<float>(harness, {512, kUniform, Option::kTwoAxes}, {.of_limit = 0.55});
  RunSizes<float>(harness, {512, Data::kSkewed, Option::kTwoAxes});
  RunSizes<float>(harness, {128, kUniform, Option::kTwoAxes});
  RunSizes<float>(harness, {2048, kUniform, Option::kFiltered});
  for (const uint32_t bins : {256, 2048}) {
    RunSizes<float>(harness, {bins, kUniform, Option::kWeighted}, {.of_limit = 0.65});
    RunSizes<float>(harness, {bins, Data::kSkewed, Option::kWeighted}, {.of_limit = 0.4});
    for (const Data data : {kUniform, Data::kSkewed})
      RunSizes<float>(harness, {bins, data, Option::kSums});
  }
  RunSizes<float>(harness, {16, kUniform, Option::kThreeAxes}, {.of_limit = 0.7});
  RunSizes<float>(harness, {256, kUniform, Option::kMeans}, {.of_limit = 0.6});
  RunSizes<uint8_t>(harness, {256, kUniform, Option::kRows});
  RunSizes<float>(harness, {64, kUniform, Option::kShortRows}, {.of_limit = 0.45});
}

}  // namespace primd::bench
