primd_layer(primd_cli
  SOURCES array_files.cc array_sink.cc bench_command.cc cells.cc commands.cc files.cc
          histogram_command.cc load.cc memcpy_command.cc npy.cc operands.cc print.cc
          print_histogram.cc ranges_file.cc records.cc scan_command.cc table_cells.cc table_layout.cc
          task.cc text_array.cc
  PUBLIC primd::client primd_base
  PRIVATE absl::str_format "$<$<BOOL:${PRIMD_ICONV_LIBRARY}>:${PRIMD_ICONV_LIBRARY}>")

add_executable(primctl flags.cc main.cc)
target_link_libraries(primctl PRIVATE primd_cli CLI11::CLI11 ${PRIMD_ALLOCATOR})
