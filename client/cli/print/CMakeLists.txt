primd_layer(primd_cli_print
  SOURCES elements.cc histogram.cc print.cc
  PUBLIC primd::client primd_base
  PRIVATE absl::str_format)
