primd_layer(primd_plan
  SOURCES error.cc histogram.cc memcpy.cc operand.cc plan.cc scan.cc
  PUBLIC primd_kernels absl::inlined_vector
  PRIVATE absl::cord)
