primd_kernel_folder(scan ON primd_kernels_core
  SOURCES math.cc
  CPU cpu/column_scan.cc cpu/piece.cc cpu/scan.cc
  CUDA cuda/column_scan.cu cuda/heads.cu cuda/narrow_columns.cu cuda/scan.cu
       cuda/segment_totals.cu cuda/segmented_scan.cu)
