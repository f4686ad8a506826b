primd_layer(primd_cli
  SOURCES array_files.cc commands.cc files.cc npy.cc print.cc ranges_file.cc
  PUBLIC primd::client primd_base
  PRIVATE absl::str_format)

add_executable(primctl main.cc)
target_link_libraries(primctl PRIVATE primd_cli CLI11::CLI11)
