primd_layer(primd_daemon
  SOURCES address.cc daemon.cc flags.cc
  PUBLIC primd_engine
  PRIVATE primd_device primd_rpc absl::random_random absl::str_format CLI11::CLI11 spdlog::spdlog)

add_executable(primd main.cc)
target_link_libraries(primd PRIVATE primd_daemon ${PRIMD_ALLOCATOR})
