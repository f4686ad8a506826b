# The generated messages and stubs, included as "primd/v1/service.grpc.pb.h" and so on.

set(protos arrays filter histogram memcpy operand quantile region run scan select service stream
  table)
list(TRANSFORM protos PREPEND primd/v1/)
list(TRANSFORM protos APPEND .proto OUTPUT_VARIABLE inputs)
list(TRANSFORM protos APPEND .pb.cc OUTPUT_VARIABLE sources)
list(TRANSFORM protos APPEND .pb.h OUTPUT_VARIABLE headers)
list(APPEND sources primd/v1/service.grpc.pb.cc)
list(APPEND headers primd/v1/service.grpc.pb.h)

add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND protobuf::protoc "--proto_path=${CMAKE_CURRENT_SOURCE_DIR}" --cpp_out=. ${inputs}
  COMMAND protobuf::protoc "--proto_path=${CMAKE_CURRENT_SOURCE_DIR}" --grpc_out=.
          "--plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>" primd/v1/service.proto
  DEPENDS ${inputs}
  COMMENT "Generating the protobuf and gRPC code")

add_library(primd_proto STATIC ${sources})
target_include_directories(primd_proto SYSTEM PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>")
target_link_libraries(primd_proto PUBLIC gRPC::grpc++ protobuf::libprotobuf)
# Generated code is not held to our warnings.
target_compile_options(primd_proto PRIVATE -w)
set_target_properties(primd_proto PROPERTIES UNITY_BUILD OFF) # Its files define the same names.
