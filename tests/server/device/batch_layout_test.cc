#include "server/device/batch_layout.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "tests/support/numbers.h"

namespace primd::test {
namespace {

using kernels::CopySpec;
using plan::Buffer;

TEST(BatchLayout, HostBuffersArriveAndReturnWholeThroughWindowsOfAnySize) {
  Random random(1);
  const std::array sources = {RandomBytes(random, 200), RandomBytes(random, 3)};
  for (const size_t window : {1, 7, 64, 100, 10'000}) {
    // Each launch list copies from the host to the device, and from there back.
    std::array<std::string, 2> resident;
    std::array<std::string, 2> results;
    std::array<plan::LaunchList, 2> lists;
    for (size_t i = 0; i < lists.size(); ++i) {
      const CopySpec copy{sources[i].size()};
      resident[i].resize(copy.bytes);
      results[i].resize(copy.bytes);
      const Buffer on_device{Buffer::OnHost(std::span(resident[i])).data, copy.bytes, true};
      lists[i] = {{copy, {Buffer::OnHost(std::span(sources[i])), on_device}},
                  {copy, {on_device, Buffer::OnHost(std::span(results[i]))}}};
    }
    const std::array<const plan::LaunchList*, 2> batch = {&lists[0], &lists[1]};
    const device::BatchLayout layout(batch, /*short_bytes=*/0);
    EXPECT_EQ(layout.size(), 2 * (256 + 64));
    std::vector<std::byte> arena(layout.size(), std::byte{'?'});

    for (size_t at = 0; at < layout.in_end(); at += window) {
      layout.Pack(at, std::span(arena).subspan(at, std::min(window, layout.in_end() - at)));
    }
    for (size_t i = 0; i < 4; ++i) {
      std::memcpy(layout.AddressOf(arena.data(), nullptr, i / 2, i % 2, CopySpec::kDestination),
                  layout.AddressOf(arena.data(), nullptr, i / 2, i % 2, CopySpec::kSource),
                  sources[i / 2].size());
    }
    for (size_t at = layout.out_begin(); at < layout.out_end(); at += window) {
      layout.Unpack(at, std::span(arena).subspan(at, std::min(window, layout.out_end() - at)));
    }
    EXPECT_EQ(resident, sources);
    EXPECT_EQ(results, sources);
  }
}

TEST(BatchLayout, AShortBatchLeavesWhatIsUsedOnceInTheSlab) {
  const std::array<uint64_t, 2> from = {3, 4};
  std::array<uint64_t, 2> copy{};
  std::array<uint64_t, 2> counters = {0, 9};
  const kernels::MergeSpec merge{2};
  const plan::LaunchList list = {
      {CopySpec{sizeof(from)}, {Buffer::OfObject(from), Buffer::OfObject(copy)}},
      {merge, {Buffer::OfObject(from), Buffer::OfObject(counters)}}};
  const std::array batch = {&list};
  const device::BatchLayout layout(batch, /*short_bytes=*/4 * 64);
  EXPECT_EQ(layout.in_slab_bytes(), 2 * 64);
  EXPECT_EQ(layout.in_end(), 2 * 64);
  EXPECT_EQ(device::BatchLayout(batch, /*short_bytes=*/4 * 64 - 1).in_slab_bytes(), 0);

  std::vector<std::byte> slab(layout.in_slab_bytes());
  layout.PackSlab(slab);
  std::memcpy(layout.AddressOf(nullptr, slab.data(), 0, 0, CopySpec::kDestination),
              layout.AddressOf(nullptr, slab.data(), 0, 0, CopySpec::kSource), sizeof(from));
  layout.UnpackSlab(slab);
  EXPECT_EQ(copy, from);
}

TEST(BatchLayout, ZerosAreClearedUnlessAFewCanGoWithWhatAShortBatchSends) {
  constexpr uint64_t kFew = device::BatchLayout::kMostSentZeros;
  const auto cleared = [](uint64_t bytes, bool sends, uint64_t short_bytes) {
    std::vector<uint64_t> from(bytes / sizeof(uint64_t), 1);
    std::vector<uint64_t> zeros(from.size());
    Buffer source = Buffer::OnHost(std::span(from));
    source.on_device = !sends;
    const plan::LaunchList list = {
        {kernels::MergeSpec{from.size()}, {source, Buffer::OnHost(std::span(zeros))}}};
    const std::array batch = {&list};
    const device::BatchLayout layout(batch, short_bytes);
    EXPECT_EQ(layout.zeros_end(), layout.size()) << "the counters would start stale";
    return layout.zeros_end() - layout.in_end();
  };
  EXPECT_EQ(cleared(kFew, /*sends=*/true, 4 * kFew), 0);
  EXPECT_EQ(cleared(kFew + 64, /*sends=*/true, 4 * kFew), kFew + 64);
  EXPECT_EQ(cleared(kFew, /*sends=*/false, 4 * kFew), kFew);
  EXPECT_EQ(cleared(kFew, /*sends=*/true, /*short_bytes=*/0), kFew);
}

}  // namespace
}  // namespace primd::test
