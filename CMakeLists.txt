cmake_minimum_required(VERSION 3.25)
project(primd VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Compilers.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

option(PRIMD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})

add_subdirectory(base)
add_subdirectory(kernels)
add_subdirectory(proto)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(examples)
if(PRIMD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
