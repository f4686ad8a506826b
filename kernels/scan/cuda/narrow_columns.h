// The scan of slabs that have few columns, in one pass.
#pragma once

#include <cstddef>

#include "kernels/core/cuda/launch.h"
#include "kernels/scan/spec.h"
#include "kernels/scan/tuning.h"

namespace primd::kernels::gpu {

// As a Launcher, for a batch that it Serves, and that is converted already if it must be.
struct NarrowColumns {
  static constexpr bool Serves(const Slabs& slabs) {
    return slabs.columns <= NarrowColumnsTuning::kMostColumns &&
           slabs.rows * slabs.columns >= NarrowColumnsTuning::kLeastSlabItems;
  }
  static cudaError_t Load();
  static size_t ScratchBytes(Batch<ColumnScanSpec> batch);
  static cudaError_t Launch(Batch<ColumnScanSpec> batch, Workspace workspace);
};

}  // namespace primd::kernels::gpu
