primd_layer(primd_metrics
  SOURCES exporter.cc metrics.cc slow_requests.cc
  PUBLIC primd_engine primd_guard primd_state prometheus-cpp::core
  PRIVATE absl::random_random absl::str_format prometheus-cpp::pull)
