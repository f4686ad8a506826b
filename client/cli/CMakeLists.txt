# From the bottom up: a layer may include only those that are listed before it.
add_subdirectory(print)
add_subdirectory(formats)
add_subdirectory(commands)

add_executable(primctl analysis_flags.cc flags.cc histogram_flags.cc interruption.cc main.cc)
target_link_libraries(primctl PRIVATE primd_cli CLI11::CLI11 ${PRIMD_ALLOCATOR})
