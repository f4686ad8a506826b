// What the kernel cells share: device arrays, random data, timing and floors.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "base/rounding.h"
#include "kernels/core/cuda/launch.h"
#include "tests/bench/report.h"

namespace primd::bench {

inline void Must(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "primd_bench: %s\n", cudaGetErrorString(error));
  std::abort();
}

template <typename T>
class DeviceArray {
 public:
  // Poisoned, so that an element which a kernel skips shows up as wrong.
  explicit DeviceArray(uint64_t size) : size_(size) {
    T* memory = nullptr;
    Must(cudaMalloc(&memory, bytes()));
    memory_.reset(memory);
    Must(cudaMemset(memory, 0xA5, bytes()));
  }
  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    Must(cudaMemcpy(data(), values.data(), bytes(), cudaMemcpyHostToDevice));
  }

  T* data() const { return memory_.get(); }
  uint64_t size() const { return size_; }
  uint64_t bytes() const { return size_ * sizeof(T); }

 private:
  uint64_t size_;
  std::unique_ptr<T, decltype(&cudaFree)> memory_{nullptr, cudaFree};
};

// SplitMix64's finaliser: random bits for each index.
constexpr uint64_t RandomBits(uint64_t index) {
  uint64_t bits = (index + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

template <typename Body>
__global__ void ForEachKernel(uint64_t count, Body body) {
  const uint64_t index = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < count) body(index);
}

template <typename Body>
void ForEachOnDevice(uint64_t count, Body body) {
  constexpr int kThreads = 256;
  ForEachKernel<<<CeilDiv(count, kThreads), kThreads>>>(count, body);
  Must(cudaGetLastError());
}

// Aborts unless `agree(i)` holds for every index.
template <typename Agree>
void MustAgree(const std::string& cell, uint64_t count, Agree agree) {
  const DeviceArray<int> flag(std::vector{0});
  ForEachOnDevice(count, [agree, wrong = flag.data()] __device__(uint64_t i) {
    if (!agree(i)) *wrong = 1;
  });
  int wrong = 0;
  Must(cudaMemcpy(&wrong, flag.data(), sizeof(wrong), cudaMemcpyDeviceToHost));
  if (wrong == 0) return;
  std::fprintf(stderr, "primd_bench: %s gave a wrong result\n", cell.c_str());
  std::abort();
}

// The median time of `launch` on the default stream, between two events.
template <typename Launch>
double MedianSeconds(Launch launch) {
  constexpr int kWarmUps = 2;
  constexpr int kRuns = 21;
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  Must(cudaEventCreate(&start));
  Must(cudaEventCreate(&stop));
  std::array<float, kRuns> milliseconds{};
  for (int run = 0; run < kWarmUps; ++run) launch();
  for (float& time : milliseconds) {
    Must(cudaEventRecord(start));
    launch();
    Must(cudaEventRecord(stop));
    Must(cudaEventSynchronize(stop));
    Must(cudaEventElapsedTime(&time, start, stop));
  }
  Must(cudaEventDestroy(start));
  Must(cudaEventDestroy(stop));
  std::ranges::sort(milliseconds);
  return milliseconds[kRuns / 2] * 1e-3;
}

// Wraps one of CUB's two-phase calls, `call(scratch, scratch_bytes)`, with its scratch memory.
template <typename Call>
auto WithCubScratch(Call call) {
  size_t bytes = 0;
  Must(call(nullptr, bytes));
  return [call, scratch = std::make_shared<DeviceArray<std::byte>>(bytes)] {
    size_t size = scratch->size();
    Must(call(scratch->data(), size));
  };
}

// What a cell must reach. Every cell has the floor against the peer; a full-size one may add more.
struct Floor {
  double of_limit = 0;
  double of_peer = 0.95;
};

inline constexpr std::array kLogSizes = {16, 20, 24, 28};

struct Harness {
  Report& report;
  kernels::gpu::Capacity gpu;
  double copy_rate;  // Bytes read plus bytes written, a second.
  double read_rate;

  // Wraps our launch of `problem` with its scratch memory.
  template <typename Spec>
  auto WithScratch(const kernels::Problem<Spec>& problem) const {
    Must(kernels::gpu::Launcher<Spec>::Load(gpu));
    const size_t bytes =
        kernels::gpu::Launcher<Spec>::ScratchBytes(kernels::Batch<Spec>(&problem, 1));
    return [problem, gpu = gpu, scratch = std::make_shared<DeviceArray<std::byte>>(bytes)] {
      Must(kernels::gpu::Launcher<Spec>::Launch(
          kernels::Batch<Spec>(&problem, 1),
          {.scratch = {scratch->data(), scratch->size()}, .gpu = gpu}));
    };
  }

  // Reports the rates at which `ours` and `peer` get through the fewest `bytes` that must move.
  template <typename Ours, typename Peer>
  void Time(const std::string& name, uint64_t bytes, double limit, Floor floor, Ours ours,
            Peer peer) const {
    const double our_rate = static_cast<double>(bytes) / MedianSeconds(ours);
    const double peer_rate = static_cast<double>(bytes) / MedianSeconds(peer);
    report.Add({name, our_rate * 1e-9, peer_rate * 1e-9, limit * 1e-9, "GB/s",
                our_rate >= floor.of_limit * limit && our_rate >= floor.of_peer * peer_rate});
  }

  // For a cell that has no peer.
  template <typename Ours>
  void TimeAlone(const std::string& name, uint64_t bytes, double limit, Floor floor,
                 Ours ours) const {
    const double rate = static_cast<double>(bytes) / MedianSeconds(ours);
    report.Add({name, rate * 1e-9, 0, limit * 1e-9, "GB/s", rate >= floor.of_limit * limit});
  }
};

void RunScanCells(const Harness& harness);
void RunScanOffsetCells(const Harness& harness);
void RunScanFormCells(const Harness& harness);
void RunHistogramCells(const Harness& harness);
void RunExtentCells(const Harness& harness);
void RunMemcpyCells(const Harness& harness);

}  // namespace primd::bench
