# With --git-dir, a copy inside another project does not take that project's commit for its own.
execute_process(
  COMMAND git --git-dir=.git rev-parse --short=12 HEAD
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE
  RESULT_VARIABLE no_commit ERROR_QUIET)
if(no_commit)
  set(commit unknown)
endif()

option(PRIMD_LINUX "Use what only Linux has, which the programs need" ${LINUX})
if(PRIMD_LINUX)
  set(system linux/memory_limit.cc linux/packet_socket.cc linux/system_memory.cc)
else()
  set(system other_systems.cc)
endif()

primd_layer(primd_base
  SOURCES files.cc gpu_memory.cc rings.cc text.cc times.cc version.cc waker.cc ${system}
  PUBLIC absl::status absl::statusor absl::strings absl::time
  PRIVATE ${CMAKE_DL_LIBS})
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS
  "PRIMD_VERSION=\"${PROJECT_VERSION}\";PRIMD_COMMIT=\"${commit}\"")
