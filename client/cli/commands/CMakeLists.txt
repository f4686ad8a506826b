primd_layer(primd_cli
  SOURCES analysis.cc bench.cc commands.cc histogram.cc memcpy.cc operands.cc scan.cc
  PUBLIC primd_cli_formats primd_loadgen
  PRIVATE absl::str_format)
