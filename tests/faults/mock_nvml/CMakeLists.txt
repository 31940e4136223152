add_library(mock_nvml SHARED nvml.c)
add_library(mock_nvml_old SHARED nvml.c)
target_compile_definitions(mock_nvml_old PRIVATE BEFORE_510)
set_target_properties(mock_nvml mock_nvml_old PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
set_target_properties(mock_nvml_old PROPERTIES LIBRARY_OUTPUT_DIRECTORY old)
add_executable(mock_neighbour neighbour.c)
foreach(target mock_nvml mock_nvml_old mock_neighbour)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
endforeach()

# Our declarations against NVIDIA's header: the test is that this file compiles.
file(GLOB nvml_hints $ENV{HOME}/.cache/soak/*/targets/*/include
                     $ENV{HOME}/.cache/soak/drivers/*/targets/*/include)
find_path(NVML_INCLUDE_DIR nvml.h HINTS ${nvml_hints} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
          PATH_SUFFIXES include)
if(NVML_INCLUDE_DIR)
    add_test(NAME unit/nvml_declarations
             COMMAND ${CMAKE_C_COMPILER} -fsyntax-only -Werror -I${PROJECT_SOURCE_DIR}
                     -isystem ${NVML_INCLUDE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/declarations.c)
    set_tests_properties(unit/nvml_declarations PROPERTIES LABELS unit)
else()
    soak_skipped_test(unit/nvml_declarations "nvml.h was not found: set NVML_INCLUDE_DIR")
endif()
