primd_layer(primd_client_transport OBJECT
  SOURCES await.cc connection.cc connections.cc dialer.cc footprint.cc grpc/channels.cc
          grpc/grpc_transport.cc local/local_transport.cc local/ring_stream.cc local/ticket.cc
          multiplexer.cc retries.cc saved_arrays.cc streams.cc target.cc
  PUBLIC primd_client_types)
