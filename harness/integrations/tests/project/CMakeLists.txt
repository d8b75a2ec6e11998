# A user's project, which knows dlshake only as it is installed.
cmake_minimum_required(VERSION 3.17)
project(sample LANGUAGES C)
find_package(dlshake 0.1 REQUIRED)
enable_testing()

add_library(plugin MODULE plugin.c)
add_executable(host host.c)
target_link_libraries(host PRIVATE ${CMAKE_DL_LIBS})

set(plugin $<TARGET_FILE:plugin>)
dlshake_add_test(NAME healthy COMMAND host ${plugin} copy TIME 30s)
dlshake_add_test(NAME buggy COMMAND host ${plugin} keep)
dlshake_add_test(NAME suppressed COMMAND host ${plugin} keep SUPPRESS known.yaml)
dlshake_add_test(NAME probed PROBE plugin OPTIONS --call plugin_name --cycles 2)
dlshake_add_test(NAME scenario SCENARIOS reload.yaml ENV PLUGIN=${plugin})
dlshake_add_test(NAME gated COMMAND host ${plugin} copy TRIALS 30 MAX_RATE 10%)
dlshake_add_test(NAME undecided COMMAND host ${plugin} copy TRIALS 3 MAX_RATE 10%)
dlshake_add_test(NAME semicolons RATE TRIALS 1 ENV "WORDS=a;b c"
                 COMMAND sh -c "true; test \"$WORDS\" = 'a;b c'")
