option(DLSHAKE_FUZZ "Build the libFuzzer programs, which needs clang; see ci/fuzz" OFF)
if(NOT DLSHAKE_TESTS AND NOT DLSHAKE_FUZZ)
    return()
endif()

# The targets are built for the tests too, which feed them what the fuzzers once found.
dlshake_component(fuzz dlshake_explore dlshake_scenario dlshake_suppress)
if(NOT DLSHAKE_FUZZ)
    # Only compiled, so that the compiler and the linters keep them in step.
    add_library(fuzz_programs OBJECT programs/entry.c programs/mutate_events.c programs/save_log.c)
    target_compile_definitions(fuzz_programs PRIVATE FUZZ_TARGET=fuzz_events)
    target_link_libraries(fuzz_programs PRIVATE dlshake_harness_base)
    return()
endif()

target_compile_options(dlshake_harness_base INTERFACE -fsanitize=fuzzer-no-link)
target_link_options(dlshake_harness_base INTERFACE -fsanitize=fuzzer-no-link)

add_executable(save-log programs/save_log.c)
target_link_libraries(save-log PRIVATE dlshake_base)
add_custom_target(fuzzers DEPENDS save-log)
foreach(name scenario plan suppressions report events)
    add_executable(fuzz-${name} programs/entry.c)
    target_compile_definitions(fuzz-${name} PRIVATE FUZZ_TARGET=fuzz_${name})
    target_link_libraries(fuzz-${name} PRIVATE dlshake_fuzz)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz-${name})
endforeach()
target_sources(fuzz-events PRIVATE programs/mutate_events.c)
