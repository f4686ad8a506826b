primd_layer(primd_ops_filter
  SOURCES conditions.cc select.cc selection.cc
  PUBLIC primd_plan)
