cmake_minimum_required(VERSION 3.18)
project(PEAT VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
option(PEAT_WERROR "Treat warnings in the source as errors" OFF)
option(PEAT_SANITIZE "Build the tools with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PEAT_TESTS "Build the tests and benchmarks" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # the tools work without the modules that built them
# The build tree mirrors an installation, so its programs find each other.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE PEAT_VERSION="${PROJECT_VERSION}")
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-g;-Wall;-Wextra>")

include(ci/cmake/parts.cmake)
include(ci/cmake/find_mpi.cmake)
include(ci/cmake/find_libraries.cmake)

foreach(folder collect analyses pmat pmat/convert estimator viewer-gtk ci/package)
    add_subdirectory(${folder})
endforeach()
if(PEAT_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
peat_print_parts()
