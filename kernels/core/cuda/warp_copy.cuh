// Copies by one warp, at any alignment. They touch no byte outside their ranges.
#pragma once

#include <cstdint>
#include <cuda/std/array>
#include <cuda/std/functional>

#include "base/rounding.h"
#include "kernels/core/cuda/batch_table.cuh"
#include "kernels/core/tuning.h"

namespace primd::kernels::gpu {

// A range, or the part of one that falls to a warp.
struct Span {
  const uint8_t* from = nullptr;
  uint8_t* to = nullptr;
  uint32_t bytes = 0;

  __device__ Span OfLane(uint32_t lane) const {
    const auto share = [lane]<typename T>(T* pointer) {
      return reinterpret_cast<T*>(
          __shfl_sync(kAllLanes, reinterpret_cast<uintptr_t>(pointer), static_cast<int>(lane)));
    };
    return {share(from), share(to), __shfl_sync(kAllLanes, bytes, static_cast<int>(lane))};
  }
};

// The 16 bytes that start `shift` bytes into `low` and run on into `high`.
__device__ inline uint4 ShiftVector(uint4 low, uint4 high, uint32_t shift) {
  if (shift & 8) {
    low = {low.z, low.w, high.x, high.y};
    high = {high.z, high.w, 0, 0};
  }
  if (shift & 4) {
    low = {low.y, low.z, low.w, high.x};
    high.x = high.y;
  }
  const uint32_t bits = shift % 4 * 8;
  return {__funnelshift_r(low.x, low.y, bits), __funnelshift_r(low.y, low.z, bits),
          __funnelshift_r(low.z, low.w, bits), __funnelshift_r(low.w, high.x, bits)};
}

enum class Space : uint8_t { kGlobal, kShared };  // Of the destination.

// Stores `finish(load(i))` at `to[i]`, with several loads in flight before the first is used.
template <Space kSpace, typename Load, typename Finish = cuda::std::identity>
__device__ void CopyVectors(uint4* to, uint32_t count, Load load, Finish finish = {}) {
  using Loaded = decltype(load(0));
  constexpr int kInFlight = kSpace == Space::kGlobal && sizeof(Loaded) > kVectorBytes
                                ? WarpCopyTuning::kWideLoadsInFlight
                                : WarpCopyTuning::kLoadsInFlight;
  constexpr int kLineBytes = kSpace == Space::kShared ? kVectorBytes : 128;
  // The first lanes skip their first turn, so that the warp writes whole cache lines.
  const auto skew = static_cast<int>(reinterpret_cast<uintptr_t>(to) % kLineBytes / kVectorBytes);
#pragma unroll 1
  for (int first = static_cast<int>(LaneId()) - skew; first < static_cast<int>(count);
       first += kInFlight * kWarpSize) {
    Loaded loaded[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      // Left unset, its registers would count as live throughout the kernel.
      const uint32_t at = first + i * kWarpSize;
      loaded[i] = at < count ? load(at) : Loaded{};
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const uint32_t at = first + i * kWarpSize;
      if (at < count && kSpace == Space::kGlobal) __stcs(to + at, finish(loaded[i]));
      if (at < count && kSpace == Space::kShared) to[at] = finish(loaded[i]);
    }
  }
}

// All lanes copy one span. The body is written in aligned vectors, each cut
// from the two aligned vectors of the source that it straddles. The head and the tail, a byte for
// each lane, are long enough to keep those loads inside the span.
template <Space kSpace = Space::kGlobal>
__device__ void CopySpan(const Span& span) {
  uint32_t head = (kVectorBytes - Misalignment(span.to)) % kVectorBytes;
  const uint32_t shift = Misalignment(span.from + head);
  if (head < shift) head += kVectorBytes;
  head = min(head, span.bytes);
  const uint32_t overhang = min((kVectorBytes - shift) % kVectorBytes, span.bytes - head);
  const uint32_t vectors = (span.bytes - head - overhang) / kVectorBytes;
  const uint32_t tail_at = head + vectors * kVectorBytes + LaneId();

  const uint8_t head_byte = LaneId() < head ? __ldg(span.from + LaneId()) : 0;
  const uint8_t tail_byte = tail_at < span.bytes ? __ldg(span.from + tail_at) : 0;
  const auto* from = reinterpret_cast<const uint4*>(span.from + head - shift);
  auto* to = reinterpret_cast<uint4*>(span.to + head);
  if (shift == 0) {
    CopyVectors<kSpace>(to, vectors, [=](uint32_t i) { return __ldcs(from + i); });
  } else {
    CopyVectors<kSpace>(
        to, vectors,
        [=](uint32_t i) { return cuda::std::array{__ldg(from + i), __ldg(from + i + 1)}; },
        [=](const auto& pair) { return ShiftVector(pair[0], pair[1], shift); });
  }
  if (LaneId() < head) span.to[LaneId()] = head_byte;
  if (tail_at < span.bytes) span.to[tail_at] = tail_byte;
}

// Each warp of the block copies a part. A barrier must follow.
__device__ inline void CopyToShared(const void* global, void* shared, uint32_t bytes) {
  const uint32_t part = RoundUp(CeilDiv(bytes, blockDim.x / kWarpSize), kWarpSize * kVectorBytes);
  const uint32_t first = min(WarpId() * part, bytes);
  CopySpan<Space::kShared>({static_cast<const uint8_t*>(global) + first,
                            static_cast<uint8_t*>(shared) + first, min(part, bytes - first)});
}

}  // namespace primd::kernels::gpu
