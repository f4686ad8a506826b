#include "kernels/histogram/edges.h"

#include "kernels/core/cuda/item_launcher.cuh"

namespace primd::kernels::gpu {
namespace {

struct WriteEntry {
  __device__ void operator()(const Problem<EdgesSpec>& problem, uint64_t entry) const {
    WriteEntries(problem, {entry, entry + 1});
  }
};

}  // namespace

PRIMD_DEFINE_ITEM_LAUNCHER(EdgesSpec, WriteEntry)

}  // namespace primd::kernels::gpu
