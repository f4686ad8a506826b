primd_layer(primd_engine
  SOURCES admission.cc array_locks.cc batch_queue.cc engine.cc fleet.cc
  PUBLIC primd_plan Threads::Threads)
