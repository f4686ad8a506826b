primd_layer(primd_client_chunking OBJECT
  SOURCES crew.cc host_sink.cc offsets.cc parallel.cc payload.cc sample_chunks.cc scan_chunks.cc
          transfers.cc
  PUBLIC primd_client_routing)
