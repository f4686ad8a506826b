primd_layer(primd_client_api OBJECT
  SOURCES client.cc client_arrays.cc client_async.cc client_tensors.cc perform.cc reruns.cc
  PUBLIC primd_client_requests)
