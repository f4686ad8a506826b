add_custom_command(
  OUTPUT state_format.pb.cc state_format.pb.h
  COMMAND protobuf::protoc "--proto_path=${CMAKE_CURRENT_SOURCE_DIR}" --cpp_out=. state_format.proto
  DEPENDS state_format.proto)
add_library(primd_state_proto STATIC state_format.pb.cc)
target_include_directories(primd_state_proto SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(primd_state_proto PUBLIC protobuf::libprotobuf)
target_compile_options(primd_state_proto PRIVATE -w)

primd_layer(primd_state
  SOURCES descriptions.cc directory.cc file.cc inventory.cc keeper.cc porter.cc recorder.cc
          restore.cc saver.cc
  PUBLIC primd_engine primd_guard
  PRIVATE primd_state_proto absl::str_format absl::time OpenSSL::Crypto spdlog::spdlog)
target_include_directories(primd_state SYSTEM PRIVATE "${PRIMD_XXHASH_INCLUDE}")
