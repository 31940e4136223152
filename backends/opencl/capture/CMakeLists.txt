# Loaded into other people's programs, so it is never sanitized and needs only the C library.
find_path(OPENCL_INCLUDE_DIR CL/cl_icd.h REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/harness/inject/recorder/*.c)
add_library(capture_layer MODULE ${sources})
# Or its call of its own clInitLayer would reach that of the preloaded tracer.
target_link_options(capture_layer PRIVATE LINKER:-Bsymbolic-functions)
target_include_directories(capture_layer PRIVATE ${PROJECT_SOURCE_DIR}/harness ${PROJECT_SOURCE_DIR})
target_include_directories(capture_layer SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(capture_layer PRIVATE Threads::Threads m)
# A symbol that is missing would otherwise end the watched program at its first use.
target_link_options(capture_layer PRIVATE LINKER:-z,defs)
# A loader may unload its layers at exit, while threads and handlers of ours still need the code.
target_link_options(capture_layer PRIVATE LINKER:-z,nodelete)
set_target_properties(capture_layer PROPERTIES OUTPUT_NAME soak-capture C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/soak)
install(TARGETS capture_layer DESTINATION lib/soak)
