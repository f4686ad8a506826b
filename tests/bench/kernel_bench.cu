#include "tests/bench/kernel_bench.h"

#include <cstdint>
#include <string>

#include "tests/bench/kernel_harness.cuh"

namespace primd::bench {
namespace {

constexpr uint64_t kLimitBytes = uint64_t{1} << 30;
constexpr int kReadThreads = 512;
constexpr int kReadsPerThread = 8;

__global__ void ReadKernel(const uint4* vectors, uint32_t* sink) {
  const uint4* own = vectors + uint64_t{blockIdx.x} * kReadThreads * kReadsPerThread + threadIdx.x;
  uint32_t mixed = 0;
  for (int i = 0; i < kReadsPerThread; ++i) {
    const uint4 vector = __ldcs(own + i * kReadThreads);
    mixed ^= vector.x ^ vector.y ^ vector.z ^ vector.w;
  }
  if (mixed == 0) *sink = 0;  // Keeps the loads alive.
}

Harness MeasureLimits(Report& report, const cudaDeviceProp& properties) {
  const DeviceArray<uint64_t> from(kLimitBytes / sizeof(uint64_t));
  const DeviceArray<uint32_t> to(kLimitBytes / sizeof(uint32_t));
  ForEachOnDevice(from.size(),
                  [words = from.data()] __device__(uint64_t i) { words[i] = RandomBits(i); });
  const double copy = MedianSeconds([&] {
    Must(cudaMemcpyAsync(to.data(), from.data(), kLimitBytes, cudaMemcpyDeviceToDevice));
  });
  const double read = MedianSeconds([&] {
    ReadKernel<<<kLimitBytes / sizeof(uint4) / kReadThreads / kReadsPerThread, kReadThreads>>>(
        reinterpret_cast<const uint4*>(from.data()), to.data());
  });
  return {report, kernels::gpu::Capacity::Of(properties), 2 * kLimitBytes / copy,
          kLimitBytes / read};
}

}  // namespace

absl::Status RunKernelCells(Report& report) {
  cudaDeviceProp properties{};
  if (const cudaError_t error = cudaGetDeviceProperties(&properties, 0); error != cudaSuccess) {
    return absl::UnavailableError(std::string("the kernel cells need a GPU: ") +
                                  cudaGetErrorString(error));
  }
  report.Begin(properties.name);
  const Harness harness = MeasureLimits(report, properties);
  RunScanCells(harness);
  RunScanOffsetCells(harness);
  RunScanFormCells(harness);
  RunHistogramCells(harness);
  RunExtentCells(harness);
  RunMemcpyCells(harness);
  return absl::OkStatus();
}

}  // namespace primd::bench
