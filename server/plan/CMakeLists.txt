primd_layer(primd_plan
  SOURCES budget.cc context.cc histogram.cc memcpy.cc operand.cc operation.cc plan.cc range_check.cc
          scan.cc step.cc transfer.cc
  PUBLIC primd_arrays)
