# Each operation builds on the plan and on core/, and histograms also on filter/.
# primd_ops stands for all.
add_library(primd_ops INTERFACE)
add_subdirectory(core)
foreach(operation scan filter histogram memcpy transfer)
  add_subdirectory(${operation})
  target_link_libraries(primd_ops INTERFACE primd_ops_${operation})
endforeach()
