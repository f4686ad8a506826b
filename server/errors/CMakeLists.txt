primd_layer(primd_errors SOURCES error.cc PUBLIC primd_base PRIVATE absl::cord)
