// The pass that finds a histogram's automatic range.

#include <cstdint>
#include <string>

#include "kernels/histogram/extent.h"
#include "tests/bench/kernel_harness.cuh"

namespace primd::bench {
namespace {

template <typename T>
void RunCell(const Harness& harness) {
  constexpr kernels::ElementType kType = kernels::TypeOf<T>();
  constexpr uint64_t kCount = uint64_t{1} << kLogSizes.back();
  const std::string name =
      std::string("extent/") + NameOf(kType) + "/2^" + std::to_string(kLogSizes.back());
  if (!harness.report.Wants(name)) return;

  // One sample is 1, one is 200, and the rest lie between.
  const DeviceArray<T> samples(kCount);
  ForEachOnDevice(kCount, [items = samples.data()] __device__(uint64_t i) {
    items[i] = static_cast<T>(i == kCount / 3 ? 1 : 2 + RandomBits(i) % 100);
    if (i == kCount - 1) items[i] = 200;
  });
  const DeviceArray<kernels::Extent> extent(1);
  const auto find = harness.WithScratch<kernels::ExtentSpec>(
      {{{{kCount}}, kType}, {samples.data(), extent.data()}});
  const auto ours = [&] {
    Must(cudaMemsetAsync(extent.data(), 0, extent.bytes()));
    find();
  };
  ours();
  MustAgree(name, 1, [found = extent.data()] __device__(uint64_t) {
    return found->lo() == 1 && found->hi() == 200;
  });
  harness.TimeAlone(name, samples.bytes(), harness.read_rate, {}, ours);
}

}  // namespace

void RunExtentCells(const Harness& harness) {
  RunCell<uint8_t>(harness);
  RunCell<int32_t>(harness);
  RunCell<float>(harness);
  RunCell<double>(harness);
}

}  // namespace primd::bench
