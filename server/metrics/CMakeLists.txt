primd_layer(primd_metrics
  SOURCES exporter.cc metrics.cc
  PUBLIC primd_engine prometheus-cpp::core
  PRIVATE prometheus-cpp::pull)
