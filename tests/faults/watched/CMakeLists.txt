# Programs for `soak watch` to run. They keep their line numbers in every kind of build.
find_library(OPENCL_LIBRARY OpenCL)
if(OPENCL_LIBRARY)
    add_executable(watched_loop loop.c)
    target_include_directories(watched_loop SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
    target_compile_options(watched_loop PRIVATE -g)
    target_link_libraries(watched_loop PRIVATE ${OPENCL_LIBRARY} Threads::Threads)
endif()
