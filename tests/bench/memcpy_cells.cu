// Gathers of shuffled ranges, beside cub::DeviceMemcpy, which also checks them.

#include <thrust/iterator/transform_iterator.h>

#include <algorithm>
#include <cstdint>
#include <cub/device/device_memcpy.cuh>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "kernels/memcpy/spec.h"
#include "tests/bench/kernel_harness.cuh"

namespace primd::bench {
namespace {

using kernels::ElementType;
using kernels::MemcpySpec;
using kernels::RangeSpec;

constexpr int kFullLogBytes = 29;

struct Shape {
  const char* name;
  uint32_t least;  // Sizes are drawn evenly from least to most, in multiples of step.
  uint32_t most;
  uint32_t step;
  double share_of_limit;
};

// The ranges tile the source, and go to the destination in a shuffled order, end to end.
struct Gather {
  std::vector<uint64_t> from;
  std::vector<uint64_t> to;
  std::vector<uint32_t> sizes;

  Gather(const Shape& shape, uint64_t bytes) {
    std::mt19937_64 random(bytes);
    std::vector<std::pair<uint64_t, uint32_t>> ranges;
    for (uint64_t at = 0; at < bytes; at += ranges.back().second) {
      const uint64_t steps = random() % ((shape.most - shape.least) / shape.step + 1);
      ranges.emplace_back(at, std::min(shape.least + steps * shape.step, bytes - at));
    }
    std::ranges::shuffle(ranges, random);
    for (const auto& [offset, size] : ranges) {
      to.push_back(to.empty() ? 0 : to.back() + sizes.back());
      from.push_back(offset);
      sizes.push_back(size);
    }
  }
};

struct AddressIn {
  uint8_t* base;
  constexpr uint8_t* operator()(uint64_t offset) const { return base + offset; }
};

void RunCell(const Harness& harness, const Shape& shape, int log_bytes, Floor floor) {
  const std::string name = std::string("memcpy/") + shape.name + "/2^" + std::to_string(log_bytes);
  if (!harness.report.Wants(name)) return;

  const uint64_t bytes = uint64_t{1} << log_bytes;
  const Gather gather(shape, bytes);
  const DeviceArray<uint64_t> from(gather.from);
  const DeviceArray<uint64_t> to(gather.to);
  const DeviceArray<uint32_t> sizes(gather.sizes);
  const DeviceArray<uint64_t> verdict(1);
  const DeviceArray<uint8_t> source(bytes);
  const DeviceArray<uint8_t> our_copy(bytes);
  const DeviceArray<uint8_t> peer_copy(bytes);
  ForEachOnDevice(bytes, [items = source.data()] __device__(uint64_t i) {
    items[i] = static_cast<uint8_t>(RandomBits(i));
  });

  const auto ours = harness.WithScratch<MemcpySpec>(
      {{{.count = sizes.size(),
         .source_items = bytes,
         .room = bytes,
         .placing = RangeSpec::kByOffset,
         .types = {ElementType::kU64, ElementType::kU32, ElementType::kU64}},
        bytes},
       {from.data(), sizes.data(), to.data(), source.data(), our_copy.data(), nullptr,
        verdict.data()}});
  const auto peer = WithCubScratch([&](void* scratch, size_t& scratch_bytes) {
    return cub::DeviceMemcpy::Batched(
        scratch, scratch_bytes,
        thrust::make_transform_iterator(from.data(), AddressIn{source.data()}),
        thrust::make_transform_iterator(to.data(), AddressIn{peer_copy.data()}), sizes.data(),
        static_cast<int64_t>(sizes.size()));
  });
  ours();
  peer();
  MustAgree(name, bytes, [a = our_copy.data(), b = peer_copy.data()] __device__(uint64_t i) {
    return a[i] == b[i];
  });
  harness.Time(name, 2 * bytes + from.bytes() + to.bytes() + sizes.bytes(), harness.copy_rate,
               floor, ours, peer);
}

// Random items of a source of `source_items`, packed. It has no peer.
template <typename Index>
void RunItemCell(const Harness& harness, const std::string& label, uint64_t item_bytes,
                 uint64_t source_items, Floor floor = {}) {
  const std::string name = "memcpy/items/" + label;
  if (!harness.report.Wants(name)) return;

  const uint64_t count = (uint64_t{1} << kFullLogBytes) / item_bytes;
  const DeviceArray<Index> indices(count);
  const DeviceArray<uint8_t> source(source_items * item_bytes);
  const DeviceArray<uint8_t> copy(count * item_bytes);
  const DeviceArray<uint64_t> verdict(1);
  ForEachOnDevice(count, [=, index = indices.data()] __device__(uint64_t i) {
    index[i] = static_cast<Index>(RandomBits(i) % source_items);
  });
  ForEachOnDevice(source.size(), [items = source.data()] __device__(uint64_t i) {
    items[i] = static_cast<uint8_t>(RandomBits(i));
  });
  const auto ours = harness.WithScratch<MemcpySpec>(
      {{{.count = count,
         .source_items = source_items,
         .item_bytes = item_bytes,
         .room = copy.size(),
         .kind = RangeSpec::kItems,
         .types = {kernels::TypeOf<Index>()}},
        count},
       {indices.data(), nullptr, nullptr, source.data(), copy.data(), nullptr, verdict.data()}});
  ours();
  MustAgree(
      name, copy.size(),
      [=, index = indices.data(), from = source.data(), to = copy.data()] __device__(uint64_t i) {
        return to[i] == from[index[i / item_bytes] * item_bytes + i % item_bytes];
      });
  harness.TimeAlone(name, indices.bytes() + std::min(source.size(), copy.size()) + copy.size(),
                    harness.copy_rate, floor, ours);
}

}  // namespace

void RunMemcpyCells(const Harness& harness) {
  constexpr uint32_t kKiB = 1 << 10;
  constexpr uint32_t kMiB = 1 << 20;
  for (const Shape& shape : {
           Shape{"4KiB", 4 * kKiB, 4 * kKiB, 1, 0.88},
           Shape{"64KiB", 64 * kKiB, 64 * kKiB, 1, 0.88},
           Shape{"1-4MiB", kMiB, 4 * kMiB, 4 * kKiB, 0.88},
           Shape{"1-8KiB-unaligned", kKiB, 8 * kKiB, 1, 0.60},
           Shape{"16-256B-unaligned", 16, 256, 1, 0.35},
           Shape{"1-32B-unaligned", 1, 32, 1, 0.22},
       }) {
    for (const int log_bytes : kLogSizes) {
      if (log_bytes != kLogSizes.back()) RunCell(harness, shape, log_bytes, {});
    }
    RunCell(harness, shape, kFullLogBytes, {.of_limit = shape.share_of_limit});
  }
  RunItemCell<uint32_t>(harness, "4KiB", 4 * kKiB, 1 << 20);
  RunItemCell<uint32_t>(harness, "256B", 256, 1 << 24);
  RunItemCell<uint32_t>(harness, "4B-of-65536", 4, 1 << 16, {.of_limit = 0.4});
  RunItemCell<uint16_t>(harness, "4B-of-65536-by-u16", 4, 1 << 16);
  RunItemCell<uint8_t>(harness, "1B-of-256", 1, 1 << 8, {.of_limit = 0.65});
}

}  // namespace primd::bench
