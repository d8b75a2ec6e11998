# The build tree mirrors the installed one, so the executable finds its parts in the same way.
set(DLSHAKE_PRIVATE_DIR lib/dlshake)
set(DLSHAKE_PRIVATE_OUTPUT ${PROJECT_BINARY_DIR}/${DLSHAKE_PRIVATE_DIR})

# What every target of the project compiles with.
add_library(dlshake_base INTERFACE)
target_include_directories(dlshake_base INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(dlshake_base INTERFACE _GNU_SOURCE DLSHAKE_VERSION="${PROJECT_VERSION}")
target_compile_options(dlshake_base INTERFACE -Wall -Wextra -Wshadow
                       $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>
                       $<$<BOOL:${DLSHAKE_WERROR}>:-Werror>)

# The same for code that runs outside the target, which alone may be built with sanitizers.
add_library(dlshake_harness_base INTERFACE)
target_link_libraries(dlshake_harness_base INTERFACE dlshake_base PkgConfig::GLIB)
if(DLSHAKE_SANITIZE)
    target_compile_options(dlshake_harness_base INTERFACE -fsanitize=${DLSHAKE_SANITIZE}
                           -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(dlshake_harness_base INTERFACE -fsanitize=${DLSHAKE_SANITIZE})
endif()

# dlshake_tests(NAME [LIBRARY...]): the Criterion executable test_NAME, made of tests/*.c.
function(dlshake_tests name)
    file(GLOB sources CONFIGURE_DEPENDS tests/*.c)
    if(NOT DLSHAKE_TESTS OR NOT sources)
        return()
    endif()
    add_executable(test_${name} ${sources})
    target_link_libraries(test_${name} PRIVATE dlshake_testing ${ARGN})
    add_test(NAME ${name} COMMAND test_${name} --jobs 2 --ignore-warnings)
endfunction()

# dlshake_component(NAME [LIBRARY...]): the library dlshake_NAME, made of this folder, and its tests.
function(dlshake_component name)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_library(dlshake_${name} STATIC ${sources})
    target_link_libraries(dlshake_${name} PUBLIC dlshake_harness_base ${ARGN})
    dlshake_tests(${name} dlshake_${name})
endfunction()
