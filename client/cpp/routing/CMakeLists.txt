primd_layer(primd_client_routing OBJECT
  SOURCES client_core.cc directory.cc leases.cc mappings.cc placement.cc releases.cc room.cc
          route.cc router.cc sharing.cc slots.cc workers.cc
  PUBLIC primd_client_transport
  PRIVATE OpenSSL::Crypto)
