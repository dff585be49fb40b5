cmake_minimum_required(VERSION 3.25)
project(berth VERSION 0.1.0 LANGUAGES C CXX)

option(BERTH_BUILD_TESTS "Build the C++ tests" ON)
option(BERTH_SANITIZE "Build the layers that touch arrays, from runtime on, with AddressSanitizer" OFF)

include(cmake/toolchain.cmake)
include(cmake/targets.cmake)

# The layers, lowest first. Each may use only those above it in this list.
foreach(layer base device ir import compile runtime backends api cli)
  if(BERTH_SANITIZE AND layer STREQUAL runtime)
    add_compile_options(-O1 -fsanitize=address)
    add_link_options(-fsanitize=address)
    set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
  endif()
  add_subdirectory(src/${layer})
endforeach()

include(cmake/install.cmake)

if(BERTH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
