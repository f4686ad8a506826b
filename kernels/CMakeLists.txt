# Each operation builds on core/, and histograms also on filter/. These targets stand for all of them.
add_library(primd_kernels INTERFACE)
add_library(primd_kernels_cpu INTERFACE)
if(PRIMD_CUDA)
  add_library(primd_kernels_cuda INTERFACE)
  target_link_libraries(primd_kernels_cuda INTERFACE CUDA::cudart_static)
  target_compile_definitions(primd_kernels_cuda INTERFACE PRIMD_CUDA)
endif()

# primd_kernel_folder(<folder> ON <layer> [SOURCES ...] CPU ... CUDA ...)
#
# Declares primd_kernels_<folder> for what both devices share, and the same name with _cpu and with
# _cuda for each device's kernels. Each links its counterpart in the layer that it builds ON.
function(primd_kernel_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ON" "SOURCES;CPU;CUDA")
  set(name primd_kernels_${folder})
  primd_layer(${name} SOURCES ${arg_SOURCES} PUBLIC ${arg_ON})
  target_link_libraries(primd_kernels INTERFACE ${name})
  primd_device_kernels(cpu $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX> ${arg_CPU})
  target_link_libraries(${name}_cpu PRIVATE hwy::hwy)
  if(NOT PRIMD_SANITIZE) # So that loops become vectors. Neither flag changes a result.
    target_compile_options(${name}_cpu PRIVATE -O3 -fno-trapping-math)
  endif()
  if(PRIMD_CUDA)
    primd_device_kernels(cuda CUDA::cudart_static ${arg_CUDA})
  endif()
endfunction()

macro(primd_device_kernels device runtime)
  add_library(${name}_${device} STATIC ${ARGN})
  target_link_libraries(${name}_${device}
    PUBLIC ${name} $<TARGET_NAME_IF_EXISTS:${arg_ON}_${device}> PRIVATE ${runtime})
  # Kernels spend their compile time in their own code, and not in headers.
  set_target_properties(${name}_${device} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(primd_kernels_${device} INTERFACE ${name}_${device})
endmacro()

add_subdirectory(core)
add_subdirectory(scan)
add_subdirectory(filter)
add_subdirectory(histogram)
add_subdirectory(memcpy)
