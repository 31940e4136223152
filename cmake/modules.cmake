# Helpers that make each folder a target, so that the linker holds the direction of dependencies.

function(soak_sanitize target)
    if(SOAK_SANITIZE)
        set(flags -fsanitize=address,undefined -fno-sanitize-recover=undefined)
        target_compile_options(${target} PRIVATE ${flags} -fno-omit-frame-pointer
                               $<$<BOOL:${SOAK_FUZZ}>:-fsanitize=fuzzer-no-link>)
        target_link_options(${target} PUBLIC ${flags})
    endif()
endfunction()

# soak_module(NAME [LIBRARY...]): the C files of this folder become the library soak_NAME.
function(soak_module name)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_library(soak_${name} STATIC ${sources})
    target_include_directories(soak_${name}
        PUBLIC ${PROJECT_SOURCE_DIR}/harness ${PROJECT_SOURCE_DIR}
        PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(soak_${name} PUBLIC ${ARGN})
    soak_sanitize(soak_${name})
    set_property(GLOBAL APPEND PROPERTY SOAK_MODULES soak_${name})
endfunction()

# Adds every folder under `parent` that has a CMakeLists.txt.
function(soak_add_folders parent)
    file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
    foreach(list IN LISTS lists)
        get_filename_component(folder ${list} DIRECTORY)
        add_subdirectory(${folder})
    endforeach()
endfunction()

# soak_registry(FILE PATTERN): writes ENTRY(x) to FILE for each path that matches PATTERN, where x
# is what its * stands for. A new command, backend, monitor or family of operations is a new file.
function(soak_registry output pattern)
    file(GLOB paths CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${pattern})
    string(REPLACE "*" "(.*)" expression ${pattern})
    list(TRANSFORM paths REPLACE "^${expression}$" "ENTRY(\\1)\n")
    string(JOIN "" entries ${paths})
    file(CONFIGURE OUTPUT ${output} CONTENT "${entries}")
endfunction()

# soak_embed(TARGET SYMBOL FILE...): compiles the files in as `const struct embedded_file SYMBOL[]`.
function(soak_embed target symbol)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
    set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
    add_custom_command(OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DOUTPUT=${output} "-DFILES=${ARGN}"
                -P ${script}
        DEPENDS ${ARGN} ${script}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        COMMENT "Embedding ${symbol}" VERBATIM)
    target_sources(${target} PRIVATE ${output})
endfunction()
