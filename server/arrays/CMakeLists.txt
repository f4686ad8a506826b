primd_layer(primd_arrays
  SOURCES heap.cc store.cc
  PUBLIC primd_errors primd_kernels absl::inlined_vector Threads::Threads)
