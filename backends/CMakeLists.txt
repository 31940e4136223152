soak_registry(backends.inc */CMakeLists.txt)
soak_module(backends soak_workload soak_probe)

# soak_backend(NAME [LIBRARY...]): adds a backend's folder, with its ops_*.c listed in NAME_ops.inc.
function(soak_backend name)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    soak_registry(${name}_ops.inc ops_*.c)
    target_sources(soak_backends PRIVATE ${sources})
    target_include_directories(soak_backends PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(soak_backends PUBLIC ${ARGN})
endfunction()

soak_add_folders(${CMAKE_CURRENT_SOURCE_DIR})
