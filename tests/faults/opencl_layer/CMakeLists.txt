add_library(planted_faults MODULE layer.c faults.c)
target_include_directories(planted_faults SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(planted_faults PRIVATE Threads::Threads)
