# Left unset, a later package sets it, and the second configure changes every compile command.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED) # Debian ships no config file.
endif()
find_package(gRPC CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)

if(NOT PRIMD_PROGRAMS)
  return()
endif()

if(NOT PRIMD_SANITIZE) # ThreadSanitizer cannot see how its threads take turns.
  find_package(OpenMP REQUIRED COMPONENTS CXX)
endif()
find_package(hwy CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_path(PRIMD_XXHASH_INCLUDE xxhash.h REQUIRED)
find_library(PRIMD_ZIP_LIBRARY zip REQUIRED) # Debian's config file asks for programs too.
# Requests are allocated on one thread and freed on another, which the C library's allocator does
# slowly. The programs that serve or generate load link this one; the client library does not.
if(NOT PRIMD_SANITIZE) # Sanitizers bring their own.
  find_library(PRIMD_ALLOCATOR tcmalloc_minimal REQUIRED)
endif()
if(PRIMD_CUDA)
  find_package(CUDAToolkit REQUIRED)
endif()
