# The Python package's module. pip builds it, through client/python/backend.py.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

primd_layer(primd_native_headers PUBLIC primd::client absl::cleanup absl::flat_hash_map
  absl::strings)
nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  arrays.cc calls.cc catalog.cc connection.cc gil.cc histogram_steps.cc module.cc request.cc
  steps.cc tables.cc tensors.cc values.cc)
target_link_libraries(_native PRIVATE primd_native_headers)
set_target_properties(_native PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _native DESTINATION primd)
set(binaries "primd/$<TARGET_FILE_NAME:_native>")

set(PRIMD_WHEEL_PROGRAMS "" CACHE PATH "A folder with primd and primctl, for the wheel to hold")
if(PRIMD_WHEEL_PROGRAMS)
  foreach(program primd primctl)
    install(PROGRAMS "${PRIMD_WHEEL_PROGRAMS}/${program}" DESTINATION primd/_bin)
    list(APPEND binaries primd/_bin/${program})
    # pip puts this on the PATH, and writes its own Python into the first line.
    file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/${program}"
         "#!python\nfrom primd._programs import run\n\nrun(\"${program}\")\n")
    install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/${program}" DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  endforeach()
  if(EXISTS "${PRIMD_WHEEL_PROGRAMS}/../libduckdb.so")
    file(REAL_PATH "${PRIMD_WHEEL_PROGRAMS}/../libduckdb.so" duckdb)
    list(APPEND binaries "${duckdb}")
  endif()
endif()

# Elsewhere, the module uses the libraries where it found them.
if(LINUX)
  target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
  install(CODE "execute_process(
    COMMAND \"${Python_EXECUTABLE}\" \"${CMAKE_CURRENT_SOURCE_DIR}/bundle.py\" primd/_libs ${binaries}
    WORKING_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\" COMMAND_ERROR_IS_FATAL ANY)")
endif()
