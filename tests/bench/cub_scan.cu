#include "tests/bench/cub_scan.h"

#include <cstddef>
#include <cub/device/device_scan.cuh>
#include <memory>

#include "tests/bench/kernel_harness.cuh"

namespace primd::bench {

void CubInclusiveSum(std::span<int32_t> values) {
  thread_local std::unique_ptr<DeviceArray<int32_t>> items;
  thread_local std::unique_ptr<DeviceArray<std::byte>> scratch;
  const auto scan = [&](void* memory, size_t& bytes) {
    Must(cub::DeviceScan::InclusiveSum(memory, bytes, items->data(), items->data(),
                                       static_cast<int>(values.size()), cudaStreamPerThread));
  };
  size_t scratch_bytes = 0;
  if (!items || items->size() != values.size()) {
    items = std::make_unique<DeviceArray<int32_t>>(values.size());
    scan(nullptr, scratch_bytes);
    scratch = std::make_unique<DeviceArray<std::byte>>(scratch_bytes);
  }
  scratch_bytes = scratch->size();

  Must(cudaMemcpyAsync(items->data(), values.data(), items->bytes(), cudaMemcpyHostToDevice,
                       cudaStreamPerThread));
  scan(scratch->data(), scratch_bytes);
  Must(cudaMemcpyAsync(values.data(), items->data(), items->bytes(), cudaMemcpyDeviceToHost,
                       cudaStreamPerThread));
  Must(cudaStreamSynchronize(cudaStreamPerThread));
}

}  // namespace primd::bench
