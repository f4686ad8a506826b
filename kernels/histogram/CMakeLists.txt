primd_kernel_folder(histogram ON primd_kernels_core
  SOURCES axis_builder.cc edges.cc ruled_axis.cc selection.cc
  CPU cpu/by_value.cc cpu/edges.cc cpu/histogram.cc
  CUDA cuda/cut.cu cuda/edges.cu cuda/exact_sums.cu cuda/extent.cu cuda/histogram.cu cuda/merge.cu)
