# Programs for `soak watch` to run. They keep their line numbers in every kind of build.
find_library(OPENCL_LIBRARY OpenCL)
if(OPENCL_LIBRARY)
    foreach(name loop mishaps stages)
        add_executable(watched_${name} ${name}.c)
        target_include_directories(watched_${name} SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
        target_compile_options(watched_${name} PRIVATE -g)
        target_link_libraries(watched_${name} PRIVATE ${OPENCL_LIBRARY} Threads::Threads)
    endforeach()
endif()

# A stand-in for CUPTI in Python's layout, and a program whose runtime lies beside it.
add_library(watched_cupti SHARED cupti.c)
add_library(watched_cudart SHARED cudart.c)
add_executable(watched_cuda_loop cuda_loop.c)
add_executable(watched_cuda_steady cuda_steady.c)
add_executable(watched_cuda_linked_in cuda_loop.c cudart.c)
set_target_properties(watched_cupti PROPERTIES
    OUTPUT_NAME cupti LIBRARY_OUTPUT_DIRECTORY wheels/nvidia/cuda_cupti/lib)
set_target_properties(watched_cudart PROPERTIES
    OUTPUT_NAME cudart LIBRARY_OUTPUT_DIRECTORY wheels/nvidia/cuda_runtime/lib)

# The mock driver as CUPTI sees it, and programs for it.
add_library(watched_driver SHARED driver.c)
set_target_properties(watched_driver PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY driver)
target_compile_definitions(watched_driver PRIVATE MOCK_LIBRARY="$<TARGET_FILE:mock_cuda>")
target_link_libraries(watched_driver PRIVATE ${CMAKE_DL_LIBS})
foreach(name cuda_arena cuda_habits)
    add_executable(watched_${name} ${name}.c)
    set_target_properties(watched_${name} PROPERTIES SKIP_BUILD_RPATH ON)
    target_link_libraries(watched_${name} PRIVATE watched_driver Threads::Threads)
endforeach()

foreach(target watched_cupti watched_cudart watched_driver watched_cuda_loop watched_cuda_arena
               watched_cuda_habits watched_cuda_linked_in watched_cuda_steady)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
endforeach()
target_link_libraries(watched_cudart PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(watched_cuda_loop PRIVATE -g)
target_compile_options(watched_cuda_linked_in PRIVATE -g)
target_link_libraries(watched_cuda_linked_in PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(watched_cuda_loop PRIVATE watched_cudart)
target_link_libraries(watched_cuda_steady PRIVATE watched_cudart ${CMAKE_DL_LIBS})
add_dependencies(watched_cuda_loop watched_cupti)
