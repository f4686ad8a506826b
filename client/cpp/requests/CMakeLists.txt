primd_layer(primd_client_requests OBJECT
  SOURCES exchange.cc exchange_analysis.cc exchange_histogram.cc exchange_memcpy.cc exchange_run.cc
          large.cc large_histogram.cc large_quantile.cc large_scan.cc large_select.cc
          large_statistic.cc
  PUBLIC primd_client_chunking)
