// The kernels on memory that no lane would give them: unaligned, in place, or with bad ranges.
// Each buffer is an allocation of its own, so that compute-sanitizer sees any access past its end.

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "base/rounding.h"
#include "kernels/core/copy.h"
#include "kernels/core/cpu/run.h"
#include "kernels/histogram/extent.h"
#include "kernels/histogram/spec.h"
#include "kernels/memcpy/spec.h"
#include "kernels/scan/spec.h"
#include "tests/support/build_axis.h"
#include "tests/support/gpu.h"
#include "tests/support/reference.h"
#include "tests/support/reference_histogram.h"
#include "tests/support/reference_scan.h"

#ifdef PRIMD_CUDA
#include "kernels/core/cuda/launch.h"
#endif

namespace primd::test {
namespace {

using kernels::HistogramSpec;
using kernels::MemcpySpec;
using kernels::Problem;
using kernels::ScanSpec;

class RawMemory : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cpu") return;
#ifdef PRIMD_CUDA
    const cudaError_t error = cudaSetDevice(0);
    if (error != cudaSuccess) SkipWithoutGpu(cudaGetErrorString(error));
#else
    SkipWithoutGpu("built without CUDA");
#endif
  }

  // A copy of `bytes` that starts `skew` bytes past an aligned address.
  char* Put(const std::string& bytes, size_t skew = 0) {
    const std::string padded = std::string(skew, '!') + bytes;
    void* memory = nullptr;
#ifdef PRIMD_CUDA
    if (GetParam() == "cuda") {
      EXPECT_EQ(cudaMalloc(&memory, padded.size()), cudaSuccess);
      allocations_.emplace_back(memory, cudaFree);
    }
#endif
    if (GetParam() == "cpu")
      memory = allocations_.emplace_back(new char[padded.size()], Delete).get();
    Move(memory, padded.data(), padded.size());
    return static_cast<char*>(memory) + skew;
  }

  static std::string Get(const void* memory, size_t size) {
    std::string bytes(size, '\0');
    Move(bytes.data(), memory, size);
    return bytes;
  }

  template <typename Spec>
  void Run(const std::vector<Problem<Spec>>& batch) {
    if (GetParam() == "cpu") {
      for (const Problem<Spec>& problem : batch) kernels::cpu::Run(problem);
      return;
    }
#ifdef PRIMD_CUDA
    cudaDeviceProp properties{};
    ASSERT_EQ(cudaGetDeviceProperties(&properties, 0), cudaSuccess);
    auto gpu = kernels::gpu::Capacity::Of(properties);
    if (as_on_turing_) gpu = {.multiprocessors = gpu.multiprocessors, .shared_bytes = 64 << 10};
    ASSERT_EQ(kernels::gpu::Launcher<Spec>::Load(gpu), cudaSuccess);
    const size_t bytes = kernels::gpu::Launcher<Spec>::ScratchBytes(batch);
    auto* scratch = reinterpret_cast<std::byte*>(Put(RandomBytes(random_, bytes)));
    kernels::gpu::Uploads uploads;
    ASSERT_EQ(kernels::gpu::Launcher<Spec>::Launch(
                  batch, {.scratch = {scratch, bytes}, .gpu = gpu, .uploads = &uploads}),
              cudaSuccess);
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
#endif
  }

  Problem<MemcpySpec> PlaceCopies(const std::string& source, const std::vector<Copy>& copies,
                                  const std::string& destination, size_t source_skew = 0,
                                  size_t destination_skew = 0) {
    MemcpySpec spec{{.count = copies.size(),
                     .source_items = source.size(),
                     .room = destination.size(),
                     .placing = kernels::RangeSpec::kByOffset}};
    for (const Copy& copy : copies)
      spec.copied_items += std::min<uint64_t>(copy.size, source.size());
    const auto put = [&](auto member) { return Put(Encode(Type::kU64, Column(copies, member))); };
    return {spec,
            {put(&Copy::from), put(&Copy::size), put(&Copy::to), Put(source, source_skew),
             Put(destination, destination_skew), nullptr, Put(Encode(Type::kU64, {0}))}};
  }

  Random random_{1};
  bool as_on_turing_ = false;

 private:
  static void Delete(const char* memory) { delete[] memory; }

  static void Move(void* to, const void* from, size_t size) {
    if (GetParam() == "cpu") std::memcpy(to, from, size);
#ifdef PRIMD_CUDA
    if (GetParam() == "cuda") {
      ASSERT_EQ(cudaMemcpy(to, from, size, cudaMemcpyDefault), cudaSuccess);
    }
#endif
  }

  std::vector<std::shared_ptr<void>> allocations_;
};
INSTANTIATE_TEST_SUITE_P(On, RawMemory, testing::Values("cpu", "cuda"),
                         [](const auto& device) { return device.param; });

TEST_P(RawMemory, AScanStartsAtAnyElementAndMayBeInPlace) {
  for (const Type type : {Type::kU8, Type::kI16, Type::kF32, Type::kI64}) {
    const size_t size = SizeOf(type);
    const size_t count = 70'003 / size;
    const Numbers input = RandomNumbers(random_, type, count);
    const std::string bytes = Encode(type, input);
    const std::string guarded = std::string(bytes.size() + 16, '!');
    for (const int form : {0, 1, 2, 3}) {
      as_on_turing_ = form % 2 == 1;
      const bool in_rows = form / 2 == 1;
      ScanSpec spec{count, {type, type}};
      if (in_rows) spec.cuts = {kernels::ScanCuts::kRows, {}, 1000};
      std::vector<Problem<ScanSpec>> batch;
      for (size_t skew = 0; skew < 16; skew += size) {
        char* const in_place = Put(bytes, skew);
        const size_t other_skew = Between(random_, 0, 15) / size * size;
        spec.rule.reverse = !spec.rule.reverse;
        batch.push_back({spec, {in_place, in_place}});
        spec.rule.reverse = random_() % 2 == 0;
        batch.push_back({spec, {Put(bytes, other_skew), Put(guarded, skew)}});
      }
      Run(batch);

      Numbers offsets;
      for (size_t at = 0; at < count; at += in_rows ? 1000 : count) offsets.push_back(at);
      offsets.push_back(count);
      for (const auto& problem : batch) {
        const char* output = problem.Get<char>(ScanSpec::kOutput);
        const size_t skew = reinterpret_cast<uintptr_t>(output) % 16;
        EXPECT_TRUE(IsScanOf({input, problem.spec.rule, std::nullopt, LinesByOffsets(offsets)},
                             Decode(type, Get(output, bytes.size()))));
        EXPECT_EQ(Get(output - skew, skew), std::string(skew, '!'));
        if (output != problem.buffers[ScanSpec::kInput]) {
          EXPECT_EQ(Get(output + bytes.size(), 16), std::string(16, '!'));
        }
      }
    }
  }
}

TEST_P(RawMemory, AHistogramStartsAtAnyElementAndAddsToItsCounts) {
  const Numbers edges = {-100, 0, 100, 200};
  for (const Type type : {Type::kI8, Type::kI16, Type::kF64}) {
    const auto [axis, table] = BuildAxis(std::vector<double>(edges.begin(), edges.end()), type);
    for (const size_t count : {1, 5, 31, 20'001}) {
      const Numbers samples = RandomNumbers(random_, type, count);
      Numbers expected = ReferenceHistogram({{MakeOperand(type, samples)}}, {{Type::kF64, edges}});
      for (long double& counter : expected) counter += 1LL << 40;
      for (size_t skew = 0; skew < 32; skew += SizeOf(type)) {
        Problem<HistogramSpec> problem{{.grid = {{axis}}, .selection = {{count}}}, {}};
        problem.buffers[HistogramSpec::kCounters] =
            Put(Encode(Type::kU64, Numbers(expected.size(), 1LL << 40)));
        const auto* counts = problem.Get<const char>(HistogramSpec::kCounters);
        problem.buffers[HistogramSpec::kSamples] = Put(Encode(type, samples), skew % 16);
        problem.buffers[HistogramSpec::kTables] = Put(table);
        if (skew >= 16) {  // A mask takes the other kernel.
          problem.spec.selection.filter = {
              1, 0, {kernels::Condition::Between(Type::kU8, {{1, true, false}}, {})}};
          problem.buffers[HistogramSpec::kFilter] = Put(std::string(count, 'y'), skew % 3);
        }
        Run<HistogramSpec>({problem});
        EXPECT_EQ(Decode(Type::kU64, Get(counts, expected.size() * 8)), expected);
      }
    }
  }
}

TEST_P(RawMemory, ACopyAtAnyAlignmentTouchesOnlyItsRange) {
  std::vector<Problem<MemcpySpec>> batch;
  std::vector<std::string> expected;
  const auto add = [&](const std::string& source, const std::vector<Copy>& copies, size_t room,
                       size_t source_skew) {
    const std::string guards = RandomBytes(random_, room);
    batch.push_back(PlaceCopies(source, copies, guards, source_skew, random_() % 16));
    expected.push_back(ReferenceMemcpy(source, copies, guards));
  };
  std::vector<size_t> sizes = {127, 128, 143, 1023, 1024, 1041, 2500, 20'000};
  for (size_t size = 0; size < 50; ++size) sizes.push_back(size);
  for (const size_t size : sizes) {
    // Each of 16 alignments of the source meets each of the destination, well inside both.
    const size_t pitch = RoundUp(size, 16) + 33;
    std::vector<Copy> copies(size_t{16} * 16);
    for (size_t i = 0; i < copies.size(); ++i) copies[i] = {32 + i / 16, size, 32 + i * pitch};
    add(RandomBytes(random_, size + 80), copies, 32 + copies.size() * pitch, 0);
  }
  for (const size_t size : {1, 17, 143, 2500}) {
    // The same, from a source that is no longer than the range, and up to the destination's ends.
    const size_t pitch = RoundUp(size, 16) + 33;
    std::vector<Copy> copies(16);
    for (size_t i = 0; i < copies.size(); ++i) copies[i] = {0, size, i * pitch};
    for (size_t skew = 0; skew < 16; ++skew)
      add(RandomBytes(random_, size), copies, 15 * pitch + size, skew);
  }
  Run(batch);
  for (size_t i = 0; i < batch.size(); ++i) {
    const std::string copied = Get(batch[i].buffers[MemcpySpec::kDestination], expected[i].size());
    EXPECT_TRUE(SameBytes(copied, expected[i])) << i;
  }
}

TEST_P(RawMemory, ABadRangeStopsItsOwnCopyAlone) {
  constexpr uint64_t kMinusOne = ~uint64_t{0};
  for (const Copy bad : std::to_array<Copy>({{3, 2, 0},
                                             {0, 2, 3},
                                             {5, 0, 0},
                                             {kMinusOne, 2, 0},
                                             {2, kMinusOne, 2},
                                             {0, 2, kMinusOne}})) {
    const std::vector batch = {PlaceCopies("abcd", {{0, 1, 0}, bad, {1, 1, 1}, bad}, "...."),
                               PlaceCopies("abcd", {{2, 2, 1}}, "....")};
    Run(batch);
    EXPECT_EQ(Get(batch[0].buffers[MemcpySpec::kDestination], 4), "....");
    EXPECT_EQ(Get(batch[0].buffers[MemcpySpec::kVerdict], 8), Encode(Type::kU64, {1}));
    EXPECT_EQ(Get(batch[1].buffers[MemcpySpec::kVerdict], 8), Encode(Type::kU64, {0}));
    EXPECT_EQ(Get(batch[1].buffers[MemcpySpec::kDestination], 4), ".cd.");
  }
}

}  // namespace
}  // namespace primd::test
