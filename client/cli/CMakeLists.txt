primd_layer(primd_cli
  SOURCES array_files.cc commands.cc files.cc histogram_command.cc memcpy_command.cc npy.cc
          operands.cc print.cc print_histogram.cc ranges_file.cc scan_command.cc
  PUBLIC primd::client primd_base
  PRIVATE absl::str_format)

add_executable(primctl flags.cc main.cc)
target_link_libraries(primctl PRIVATE primd_cli CLI11::CLI11)
