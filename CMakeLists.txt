cmake_minimum_required(VERSION 3.22)
project(dlshake VERSION 0.1.0 LANGUAGES C ASM
        DESCRIPTION "Test harness and fault injection for the lifecycle of shared libraries")

option(DLSHAKE_TESTS "Build the tests and their fixtures" ON)
option(DLSHAKE_WERROR "Treat compiler warnings as errors" OFF)
set(DLSHAKE_SANITIZE "" CACHE STRING "Sanitizers for the harness, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Components.cmake)
include(cmake/Dependencies.cmake)
if(DLSHAKE_TESTS)
    enable_language(CXX)
    enable_testing()
endif()

add_subdirectory(shims)
add_subdirectory(reports)
add_subdirectory(harness)
if(DLSHAKE_TESTS)
    add_subdirectory(fixtures)
endif()
include(cmake/Packaging.cmake)
