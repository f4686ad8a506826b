add_executable(primd_demo demo.cc)
target_link_libraries(primd_demo PRIVATE primd::client primd_base)
