primd_layer(primd_engine
  SOURCES admission.cc batch_queue.cc engine.cc
  PUBLIC primd_plan Threads::Threads)
