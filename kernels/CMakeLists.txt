primd_layer(primd_kernels
  SOURCES axis_builder.cc edges.cc scan_carry.cc selection.cc
  PUBLIC primd_base)

add_library(primd_kernels_cpu STATIC
  cpu/histogram.cc cpu/memcpy.cc cpu/offset_check.cc cpu/scan.cc)
target_link_libraries(primd_kernels_cpu PUBLIC primd_kernels PRIVATE OpenMP::OpenMP_CXX)

if(PRIMD_CUDA)
  add_library(primd_kernels_cuda STATIC
    cuda/copy.cu cuda/extent.cu cuda/histogram.cu cuda/histogram_cut.cu cuda/measure.cu
    cuda/memcpy.cu cuda/merge.cu cuda/offset_check.cu cuda/scan.cu)
  target_link_libraries(primd_kernels_cuda PUBLIC primd_kernels CUDA::cudart_static)
  target_compile_definitions(primd_kernels_cuda PUBLIC PRIMD_CUDA)
endif()
