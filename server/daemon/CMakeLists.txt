primd_layer(primd_daemon
  SOURCES address.cc daemon.cc flags.cc log.cc self_test.cc state_dir.cc watchdog.cc
  PUBLIC primd_protocol
  PRIVATE primd_device primd_local primd_rpc gRPC::grpc++ absl::random_random absl::str_format
          CLI11::CLI11 spdlog::spdlog)
if(TARGET absl::log_initialize)
  target_link_libraries(primd_daemon PRIVATE absl::log_globals absl::log_initialize absl::log_sink_registry)
endif()

add_executable(primd main.cc)
target_link_libraries(primd PRIVATE primd_daemon ${PRIMD_ALLOCATOR})
