primd_layer(primd_client_types OBJECT
  SOURCES array.cc call_settings.cc description.cc errors.cc filter.cc fork.cc host_array.cc
          operand.cc operands.cc quantile_search.cc run.cc shared_array.cc
          shared_region.cc strided.cc table.cc
  PUBLIC primd_base primd_client_headers primd_proto)
