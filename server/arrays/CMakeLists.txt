primd_layer(primd_arrays
  SOURCES accumulator.cc array.cc fill_ledger.cc heap.cc shared_region.cc store.cc table.cc
          write_gate.cc
  PUBLIC primd_base primd_errors primd_kernels primd_tenants absl::flat_hash_map
         absl::function_ref absl::inlined_vector Threads::Threads
  PRIVATE absl::cleanup absl::flat_hash_set)
