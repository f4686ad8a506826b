#include <array>
#include <chrono>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_memcpy.cuh>
#include <cub/device/device_scan.cuh>
#include <memory>
#include <type_traits>
#include <vector>

#include "tests/bench/kernel_harness.cuh"
#include "tests/bench/plain_gpu.h"

namespace primd::bench {
namespace {

enum Slot : uint8_t { kInput, kOutput, kRanges, kScratch, kSlotCount };

template <typename T>
T* Room(Slot slot, size_t count) {
  constexpr size_t kLeastBytes = 256 << 10;  // So that it need not grow while it is timed.
  thread_local std::array<std::unique_ptr<DeviceArray<std::byte>>, kSlotCount> rooms;
  auto& room = rooms[slot];
  if (!room || room->size() < count * sizeof(T)) {
    room = std::make_unique<DeviceArray<std::byte>>(std::max(count * sizeof(T), kLeastBytes));
    Must(cudaDeviceSynchronize());
  }
  return reinterpret_cast<T*>(room->data());
}

template <typename T>
std::remove_const_t<T>* CopyIn(Slot slot, std::span<T> values) {
  auto* room = Room<std::remove_const_t<T>>(slot, values.size());
  Must(cudaMemcpyAsync(room, values.data(), values.size_bytes(), cudaMemcpyHostToDevice,
                       cudaStreamPerThread));
  return room;
}

// Runs `call(scratch, scratch_bytes)` as CUB has it, and fetches `result`.
template <typename T, typename Call>
void RunAndCopyOut(Call call, const T* result, std::span<T> into) {
  size_t scratch_bytes = 0;
  Must(call(nullptr, scratch_bytes));
  Must(call(Room<std::byte>(kScratch, scratch_bytes), scratch_bytes));
  Must(cudaMemcpyAsync(into.data(), result, into.size_bytes(), cudaMemcpyDeviceToHost,
                       cudaStreamPerThread));
  Must(cudaStreamSynchronize(cudaStreamPerThread));
}

}  // namespace

template <typename T>
void CubScan(std::span<T> values) {
  using Op = std::conditional_t<std::is_integral_v<T>, cuda::std::plus<>, cuda::maximum<>>;
  T* items = CopyIn(kInput, values);
  const auto scan = [&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveScan(scratch, bytes, items, items, Op(),
                                          static_cast<int>(values.size()), cudaStreamPerThread);
  };
  RunAndCopyOut(scan, items, values);
}

template void CubScan(std::span<int32_t>);
template void CubScan(std::span<int64_t>);
template void CubScan(std::span<float>);

template <typename T>
void CubHistogram(std::span<const T> samples, std::span<int64_t> counts) {
  using Level = std::conditional_t<std::is_integral_v<T>, int, float>;
  const T* items = CopyIn(kInput, samples);
  std::vector<int> narrow(counts.size());
  int* bins = Room<int>(kOutput, counts.size());
  const auto count = [&](void* scratch, size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(
        scratch, bytes, items, bins, static_cast<int>(counts.size()) + 1, Level{0},
        static_cast<Level>(counts.size()), static_cast<int>(samples.size()), cudaStreamPerThread);
  };
  RunAndCopyOut(count, bins, std::span(narrow));
  std::ranges::copy(narrow, counts.begin());
}

template void CubHistogram(std::span<const uint8_t>, std::span<int64_t>);
template void CubHistogram(std::span<const int32_t>, std::span<int64_t>);
template void CubHistogram(std::span<const float>, std::span<int64_t>);

void CubMemcpy(std::span<std::byte> bytes, std::span<const uint64_t> offsets,
               std::span<const uint64_t> sizes) {
  const std::byte* source = CopyIn(kInput, bytes);
  auto* packed = Room<std::byte>(kOutput, bytes.size());
  const size_t count = sizes.size();
  std::vector<uint64_t> columns(3 * count);  // Sources, destinations and sizes, in one transfer.
  for (uint64_t i = 0, at = 0; i < count; at += sizes[i++]) {
    columns[i] = reinterpret_cast<uint64_t>(source + offsets[i]);
    columns[count + i] = reinterpret_cast<uint64_t>(packed + at);
    columns[2 * count + i] = sizes[i];
  }
  uint64_t* ranges = CopyIn(kRanges, std::span(columns));
  const auto copy = [&](void* scratch, size_t& scratch_bytes) {
    return cub::DeviceMemcpy::Batched(scratch, scratch_bytes, reinterpret_cast<void**>(ranges),
                                      reinterpret_cast<void**>(ranges + count), ranges + 2 * count,
                                      static_cast<int64_t>(count), cudaStreamPerThread);
  };
  RunAndCopyOut(copy, packed, bytes);
}

double BusRateBothWays() {
  constexpr size_t kBytes = 256 << 20;
  const DeviceArray<std::byte> device(2 * kBytes);
  std::byte* host = nullptr;
  Must(cudaMallocHost(&host, 2 * kBytes));
  std::array<cudaStream_t, 2> streams{};
  for (cudaStream_t& stream : streams) Must(cudaStreamCreate(&stream));
  std::array<double, 9> seconds{};
  for (double& each : seconds) {
    const auto start = std::chrono::steady_clock::now();
    Must(cudaMemcpyAsync(device.data(), host, kBytes, cudaMemcpyHostToDevice, streams[0]));
    Must(cudaMemcpyAsync(host + kBytes, device.data() + kBytes, kBytes, cudaMemcpyDeviceToHost,
                         streams[1]));
    Must(cudaDeviceSynchronize());
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  for (cudaStream_t stream : streams) Must(cudaStreamDestroy(stream));
  Must(cudaFreeHost(host));
  std::ranges::sort(seconds);
  return kBytes / seconds[seconds.size() / 2];
}

}  // namespace primd::bench
