primd_kernel_folder(filter ON primd_kernels_core
  SOURCES filter.cc
  CPU cpu/select.cc
  CUDA cuda/select.cu)
