primd_layer(primd_rpc
  SOURCES requests.cc responses.cc server.cc
  PUBLIC primd_engine primd_metrics
  PRIVATE primd_proto gRPC::grpc++_reflection absl::random_random absl::str_format)
