cmake_minimum_required(VERSION 3.25)
project(berth VERSION 0.1.0 LANGUAGES C CXX)

option(BERTH_BUILD_TESTS "Build the C++ tests" ON)

include(cmake/toolchain.cmake)
include(cmake/targets.cmake)

# The layers, lowest first. Each may use only those above it in this list.
foreach(layer base device ir import compile runtime backends api cli)
  add_subdirectory(src/${layer})
endforeach()

include(cmake/install.cmake)

if(BERTH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
