find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND AND EXISTS ${OPENCL_INCLUDE_DIR}/CL/cl_layer.h)
    add_custom_command(OUTPUT wrappers.inc
        COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/wrap.py
                ${OPENCL_INCLUDE_DIR}/CL/cl.h wrappers.inc
        DEPENDS wrap.py VERBATIM)
    add_library(trace_layer MODULE layer.c ${CMAKE_CURRENT_BINARY_DIR}/wrappers.inc)
    target_include_directories(trace_layer SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR}
                               ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(trace_layer PRIVATE Threads::Threads)
endif()
