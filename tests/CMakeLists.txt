find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

add_subdirectory(support)
add_subdirectory(bench)

# Tests may reach into any layer, and include each other's helpers.
function(primd_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE primd_test_support GTest::gtest_main ${arg_LIBRARIES})
  set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
  gtest_discover_tests(${name} ${discovery} TEST_FILTER "-*Slow*" PROPERTIES TIMEOUT 300)
  gtest_discover_tests(${name} ${discovery} TEST_FILTER "*Slow*" PROPERTIES TIMEOUT 900 LABELS slow)
endfunction()

primd_test(primd_conformance_test
  SOURCES conformance/accumulator_test.cc conformance/conformance.cc
          conformance/histogram_bins_test.cc conformance/histogram_fixture.cc
          conformance/histogram_options_test.cc conformance/memcpy_items_test.cc
          conformance/memcpy_scale_test.cc conformance/memcpy_test.cc conformance/model_test.cc
          conformance/scan_fixture.cc conformance/scan_scale_test.cc
          conformance/scan_segments_test.cc conformance/scan_test.cc
          conformance/shared_memory_test.cc kernels/raw_memory_test.cc
  LIBRARIES primd_device primd_kernels_cpu)
if(PRIMD_CUDA)
  target_sources(primd_conformance_test PRIVATE kernels/tile_prefix_test.cu)
  target_link_libraries(primd_conformance_test PRIVATE primd_kernels_cuda)
endif()

# Free of gRPC, so that it can run under ThreadSanitizer.
primd_test(primd_engine_test
  SOURCES server/batch_layout_test.cc server/batch_queue_test.cc server/engine_test.cc
          server/fill_ledger_test.cc server/histogram_plan_test.cc server/memcpy_plan_test.cc
          server/ordering_test.cc server/plan_test.cc server/scan_plan_test.cc
          server/store_test.cc
  LIBRARIES primd_device)

primd_test(primd_e2e_test
  SOURCES client/file_formats_test.cc client/text_array_test.cc e2e/arrays_test.cc e2e/async_test.cc
          e2e/daemon_test.cc e2e/histogram_test.cc e2e/large_test.cc e2e/memcpy_test.cc
          e2e/primctl_files_test.cc e2e/primctl_histogram_test.cc e2e/primctl_test.cc
          e2e/run_test.cc e2e/scan_test.cc e2e/shared_memory_test.cc e2e/wire_test.cc
          server/rpc_test.cc server/stream_test.cc
  LIBRARIES primd_cli primd_health_proto primd_proto primd_rpc)
# These spend their time in the code that they test, and compile much sooner so.
target_compile_options(primd_engine_test PRIVATE -Og)
target_compile_options(primd_e2e_test PRIVATE -Og)
add_dependencies(primd_e2e_test primd primctl primd_demo)
