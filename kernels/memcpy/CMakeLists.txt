primd_kernel_folder(memcpy ON primd_kernels_core
  CPU cpu/items.cc cpu/memcpy.cc
  CUDA cuda/lookup.cu cuda/measure.cu cuda/memcpy.cu cuda/range_copy.cu cuda/range_sums.cu
       cuda/winners.cu cuda/word_copy.cu)
