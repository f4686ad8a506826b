find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

add_subdirectory(support)
add_subdirectory(bench)
add_subdirectory(fuzz)
add_subdirectory(soak)
if(PRIMD_INSTALL AND NOT PRIMD_SANITIZE)
  add_subdirectory(package)
endif()

# All but the benchmarks, which are slow to compile.
add_custom_target(primd_tests)
add_dependencies(primd_tests primd_soak)

# Tests may reach into any layer, and include each other's helpers.
function(primd_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  add_dependencies(primd_tests ${name})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE primd_test_support GTest::gtest_main ${arg_LIBRARIES})
  set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
  gtest_discover_tests(${name} ${discovery} TEST_FILTER "-*Slow*" PROPERTIES TIMEOUT 300 LABELS ${name})
  gtest_discover_tests(${name} ${discovery} TEST_FILTER "*Slow*" PROPERTIES TIMEOUT 900 LABELS slow)
endfunction()

primd_test(primd_conformance_test
  SOURCES conformance/conformance.cc conformance/histogram/accumulator_test.cc
          conformance/histogram/bins_test.cc conformance/histogram/columns_test.cc
          conformance/histogram/fixture.cc conformance/histogram/nulls_test.cc
          conformance/histogram/options_test.cc
          conformance/histogram/select_test.cc conformance/histogram/statistics_test.cc
          conformance/histogram/weights_test.cc conformance/memcpy/items_test.cc
          conformance/memcpy/memcpy_test.cc conformance/memcpy/scale_test.cc
          conformance/model_test.cc conformance/scan/fixture.cc conformance/scan/scale_test.cc
          conformance/scan/scan_test.cc conformance/scan/segments_test.cc
          conformance/shared_memory_test.cc kernels/raw_memory_test.cc
  LIBRARIES primd_device primd_kernels_cpu hwy::hwy)
# Those above use the widest vectors that the processor has.
foreach(vectors Avx2 Baseline)
  gtest_discover_tests(primd_conformance_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    NO_PRETTY_VALUES TEST_PREFIX ${vectors}. TEST_FILTER "*/cpu-*Slow*" TEST_LIST with_${vectors}
    PROPERTIES TIMEOUT 300 ENVIRONMENT PRIMD_TEST_VECTORS=${vectors})
endforeach()
if(PRIMD_CUDA)
  target_sources(primd_conformance_test PRIVATE
    kernels/scan/tile_prefix_test.cu server/device/array_pool_test.cc)
  set_source_files_properties(kernels/scan/tile_prefix_test.cu PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(primd_conformance_test PRIVATE primd_kernels_cuda)
endif()

# Free of gRPC, so that it can run under ThreadSanitizer.
primd_test(primd_engine_test
  SOURCES base/memory_limit_test.cc base/rings_test.cc base/text_test.cc
          server/arrays/fill_ledger_test.cc server/arrays/store_test.cc
          server/arrays/write_gate_test.cc
          server/device/batch_layout_test.cc server/engine/batch_queue_test.cc
          server/engine/engine_faults_test.cc server/engine/engine_test.cc
          server/engine/ordering_test.cc server/guard/guard_test.cc server/ops/histogram_test.cc
          server/ops/memcpy_test.cc server/ops/scan_test.cc server/plan/plan_test.cc
          server/tenants/pool_test.cc
  LIBRARIES primd_device primd_guard)

# The gRPC layer, the daemon and the client, without the long computations of primd_e2e_test, so that
# it can run under AddressSanitizer.
primd_test(primd_server_test
  SOURCES client/cpp/routing/balancing_test.cc client/cpp/routing/fake_dns.cc
          client/cpp/routing/placement_test.cc client/cpp/transport/dialer_test.cc
          client/cpp/transport/retries_test.cc
          client/cpp/transport/target_test.cc server/daemon/daemon_test.cc
          server/daemon/device_faults_test.cc server/daemon/limits_test.cc
          server/daemon/tenants_test.cc server/daemon/tls_test.cc server/protocol/session_test.cc
          server/protocol/wire_test.cc server/transport/grpc/rpc_faults_test.cc
          server/transport/grpc/rpc_test.cc server/transport/grpc/stream_test.cc
          server/transport/grpc/wire_test.cc server/transport/local/ring_transport_test.cc
  LIBRARIES primd::client primd_health_proto primd_local primd_proto primd_rpc)
add_executable(primd_faulty server/daemon/faulty_daemon.cc server/daemon/faulty_disk.cc)
foreach(call openat pwrite fsync renameat unlinkat)
  target_link_options(primd_faulty PRIVATE "LINKER:--wrap=${call}")
endforeach()
target_include_directories(primd_faulty PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(primd_faulty PRIVATE primd_daemon)
add_dependencies(primd_server_test primd primctl primd_faulty)

primd_test(primd_e2e_test
  SOURCES client/cli/formats/file_formats_test.cc client/cli/formats/text_test.cc
          client/cli/primctl_analysis_test.cc client/cpp/analysis_test.cc
          client/cli/primctl_files_test.cc client/cli/primctl_histogram_test.cc
          client/cli/primctl_test.cc client/cpp/arrays_test.cc client/cpp/async_test.cc
          client/cpp/calls_test.cc client/cpp/histogram_test.cc client/cpp/host_memory_test.cc
          client/cpp/large_test.cc client/cpp/memcpy_test.cc
          client/cpp/run_test.cc client/cpp/scan_test.cc client/cpp/shared_memory_test.cc
          client/cpp/table_test.cc client/cpp/tensor_test.cc
  LIBRARIES primd_cli primd_proto)
# Those above take the local path where they can.
gtest_discover_tests(primd_e2e_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
  TEST_PREFIX OverGrpc. TEST_FILTER "-*Slow*:*File*:*Text*" TEST_LIST over_grpc
  PROPERTIES TIMEOUT 300 ENVIRONMENT PRIMD_LOCAL=0)
# These spend their time in the code that they test, and compile much sooner so.
if(NOT PRIMD_SANITIZE)
  foreach(target primd_engine_test primd_server_test primd_e2e_test)
    target_compile_options(${target} PRIVATE -Og)
  endforeach()
endif()
add_dependencies(primd_e2e_test primd primctl primd_demo)
