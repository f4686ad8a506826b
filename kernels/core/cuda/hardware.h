// What the GPU that is being compiled for has.
#pragma once

namespace primd::kernels {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kAllLanes = ~0U;
inline constexpr int kVectorBytes = 16;  // The widest access that a thread can make.

// One multiprocessor holds at least so many. Launch bounds may not ask for more than it does.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 750  // Turing.
constexpr int kResidentThreads = 1024;
#else
constexpr int kResidentThreads = 1536;
#endif

}  // namespace primd::kernels
