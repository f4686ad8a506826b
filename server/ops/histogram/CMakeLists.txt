primd_layer(primd_ops_histogram
  SOURCES accumulators.cc axis.cc binned.cc counting.cc histogram.cc linked.cc quantile.cc results.cc
          statistic.cc
  PUBLIC primd_ops_filter
  PRIVATE primd_ops_core)
