primd_layer(primd_cli
  SOURCES analysis.cc bench.cc commands.cc histogram.cc inputs.cc memcpy.cc outputs.cc scan.cc
  PUBLIC primd_cli_formats primd_loadgen
  PRIVATE absl::str_format)
