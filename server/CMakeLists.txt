# Includes point one way: rpc -> metrics -> engine -> plan -> arrays -> kernels, and device -> engine.
add_subdirectory(errors)
add_subdirectory(arrays)
add_subdirectory(plan)
add_subdirectory(engine)
add_subdirectory(device)
add_subdirectory(metrics)
add_subdirectory(rpc)
add_subdirectory(daemon)
