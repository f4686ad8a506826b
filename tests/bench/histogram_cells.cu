// Even-bin histograms, beside cub::DeviceHistogram, and checked by a plain search of the edges.

#include <array>
#include <cstdint>
#include <cub/device/device_histogram.cuh>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "base/check.h"
#include "kernels/even_bins.h"
#include "tests/bench/kernel_harness.cuh"

namespace primd::bench {
namespace {

using Count = unsigned long long;  // NOLINT(google-runtime-int): as atomicAdd spells it.

enum class Data : uint8_t { kUniform, kSkewed, kConstant };
constexpr std::array kDataNames = {"uniform", "skewed", "constant"};

// Floats lie in [0, 1), and integers in [0, bins).
template <typename T>
constexpr T Draw(Data data, uint32_t bins, uint64_t i) {
  uint64_t bits = RandomBits(data == Data::kConstant ? 0 : 4 * i);
  if (data == Data::kSkewed) {
    bits &= RandomBits(4 * i + 1) & RandomBits(4 * i + 2) & RandomBits(4 * i + 3);
  }
  if constexpr (std::is_integral_v<T>) return static_cast<T>(bits % bins);
  return static_cast<T>(static_cast<float>(bits >> 40) * 0x1p-24F);
}

template <typename T, typename Edge>
void Check(const std::string& name, const DeviceArray<T>& samples, const DeviceArray<Edge>& edges,
           const DeviceArray<Count>& counts) {
  const DeviceArray<Count> expected(std::vector<Count>(counts.size()));
  ForEachOnDevice(samples.size(), [x = samples.data(), edge = edges.data(), last = edges.size() - 1,
                                   out = expected.data()] __device__(uint64_t i) {
    uint64_t lo = 0;
    for (uint64_t hi = last; hi - lo > 1;) {
      const uint64_t middle = (lo + hi) / 2;
      (x[i] < edge[middle] ? hi : lo) = middle;
    }
    atomicAdd(out + lo, 1);
  });
  MustAgree(name, counts.size(), [a = counts.data(), b = expected.data()] __device__(uint64_t i) {
    return a[i] == b[i];
  });
}

template <typename T>
void RunCell(const Harness& harness, uint32_t bins, Data data, int log_size, Floor floor) {
  constexpr kernels::ElementType kType = kernels::TypeOf<T>();
  const std::string name = std::string("histogram/") + NameOf(kType) + "/" + std::to_string(bins) +
                           "/" + kDataNames[static_cast<int>(data)] + "/2^" +
                           std::to_string(log_size);
  if (!harness.report.Wants(name)) return;

  const int count = 1 << log_size;
  const DeviceArray<T> samples(count);
  ForEachOnDevice(count, [=, items = samples.data()] __device__(uint64_t i) {
    items[i] = Draw<T>(data, bins, i);
  });

  using Edge = kernels::EdgeOf<T>;
  using Level = std::conditional_t<std::is_integral_v<T>, int, T>;
  const auto hi = static_cast<Level>(std::is_integral_v<T> ? bins : 1);
  std::vector<Edge> host_edges(bins + 1);
  PRIMD_CHECK(kernels::FillEvenEdges<double>(0, hi, std::span(host_edges)));
  const DeviceArray<Edge> edges(host_edges);
  const kernels::HistogramSpec spec{samples.size(), bins, kType,
                                    kernels::CalibrateGuess(host_edges, kType)};
  const DeviceArray<Count> our_counts(spec.Counters());
  const DeviceArray<int> peer_counts(bins);

  const auto add = harness.WithScratch<kernels::HistogramSpec>(
      {spec, {samples.data(), edges.data(), our_counts.data()}});
  const auto ours = [&] {
    Must(cudaMemsetAsync(our_counts.data(), 0, our_counts.bytes()));
    add();
  };
  const auto peer = WithCubScratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, samples.data(), peer_counts.data(),
                                               static_cast<int>(bins + 1), Level{0}, hi, count);
  });
  ours();
  Check(name, samples, edges, our_counts);
  harness.Time(name, samples.bytes(), harness.read_rate, floor, ours, peer);
}

template <typename T>
void RunSizes(const Harness& harness, uint32_t bins, Data data, Floor full_size_floor) {
  for (const int log_size : kLogSizes) {
    RunCell<T>(harness, bins, data, log_size,
               log_size == kLogSizes.back() ? full_size_floor : Floor{});
  }
}

}  // namespace

void RunHistogramCells(const Harness& harness) {
  for (const Data data : {Data::kUniform, Data::kSkewed, Data::kConstant}) {
    RunSizes<int32_t>(harness, 256, data, {.of_limit = 0.8});
    // With 2,000 bins scaling rounds, so some samples must consult the edges.
    for (const uint32_t bins : {256, 2000, 2048, 8192}) {
      RunSizes<float>(harness, bins, data, {.of_limit = 0.8});
    }
  }
  RunSizes<float>(harness, 32768, Data::kUniform, {.of_peer = 10});
  RunSizes<float>(harness, 1 << 20, Data::kUniform, {.of_peer = 5});
  RunSizes<uint16_t>(harness, 65536, Data::kUniform, {.of_peer = 3});
  RunSizes<uint8_t>(harness, 256, Data::kUniform, {.of_peer = 1});
}

}  // namespace primd::bench
