primd_layer(primd_test_support
  SOURCES build_axis.cc fake_device.cc numbers.cc process.cc reference.cc reference_filter.cc reference_histogram.cc
  reference_scan.cc relay.cc
  PUBLIC primd_device primd_ops GTest::gmock)
