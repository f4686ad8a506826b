primd_kernel_folder(histogram ON primd_kernels_filter
  SOURCES axis_builder.cc edges.cc ruled_axis.cc
  CPU cpu/by_value.cc cpu/conclusions.cc cpu/edges.cc cpu/histogram.cc cpu/summary.cc
  CUDA cuda/columns.cu cuda/conclusions.cu cuda/counts.cu cuda/cut.cu cuda/edges.cu
       cuda/exact_sums.cu cuda/extent.cu cuda/histogram.cu cuda/merge.cu cuda/mixed_columns.cu
       cuda/one_column.cu cuda/summary.cu cuda/weights.cu)
