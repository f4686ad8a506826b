set(headers "${CMAKE_CURRENT_SOURCE_DIR}/include")
add_library(primd_client_headers INTERFACE)
target_include_directories(primd_client_headers INTERFACE "${headers}")

add_library(primd_client STATIC)
add_library(primd::client ALIAS primd_client)
target_include_directories(primd_client PUBLIC "$<BUILD_INTERFACE:${headers}>")
target_compile_features(primd_client PUBLIC cxx_std_20)
target_link_libraries(primd_client
  PUBLIC absl::status absl::statusor
  PRIVATE primd_base primd_proto absl::cord absl::flat_hash_map absl::random_random
          OpenSSL::Crypto)

# From the bottom up: a layer may include only those that are listed before it.
foreach(layer types transport routing chunking requests api tables)
  add_subdirectory(${layer})
  set_target_properties(primd_client_${layer} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_sources(primd_client PRIVATE $<TARGET_OBJECTS:primd_client_${layer}>)
endforeach()
