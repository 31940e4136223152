# Linked against the mock only for its symbols: it runs on the libcuda.so.1 of the machine.
add_executable(plain_cuda plain_cuda.c)
target_include_directories(plain_cuda PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/harness)
target_link_libraries(plain_cuda PRIVATE mock_cuda)
set_target_properties(plain_cuda PROPERTIES SKIP_BUILD_RPATH ON)
soak_embed(plain_cuda plain_kernels ${PROJECT_SOURCE_DIR}/kernels/ptx/count.ptx)
