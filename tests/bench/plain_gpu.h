// The obvious way to use a GPU, for primd to be measured against. Each aborts on any error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace primd::bench {

// These copy in, call CUB, copy out and wait, on the thread's own stream. They keep their device
// memory from call to call.

// Sums of int32_t or int64_t, or maxima of float.
template <typename T>
void CubScan(std::span<T> values);
// Of uint8_t, int32_t or float, in even bins from 0 to their number.
template <typename T>
void CubHistogram(std::span<const T> samples, std::span<int64_t> counts);
// Packs the ranges into `bytes`, which they fill.
void CubMemcpy(std::span<std::byte> bytes, std::span<const uint64_t> offsets,
               std::span<const uint64_t> sizes);

// The bytes a second that the bus carries each way, to and from pinned memory at once.
double BusRateBothWays();

}  // namespace primd::bench
