soak_module(capture soak_workload soak_analysis)
add_subdirectory(${PROJECT_SOURCE_DIR}/backends/opencl/capture opencl)
add_dependencies(soak_capture capture_layer)
