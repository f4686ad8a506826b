primd_layer(primd_arrays
  SOURCES accumulator.cc fill_ledger.cc heap.cc shared_region.cc store.cc table.cc
  PUBLIC primd_base primd_errors primd_kernels primd_tenants absl::flat_hash_map
         absl::inlined_vector Threads::Threads)
