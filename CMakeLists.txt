cmake_minimum_required(VERSION 3.25)
project(berth VERSION 0.1.0 LANGUAGES C CXX)

option(BERTH_BUILD_RUNTIME "Build the runtime and the berth command" ON)
option(BERTH_BUILD_AGENT "Build the node agent, berthd" ON)
option(BERTH_BUILD_TESTS "Build the C++ tests" ON)
option(BERTH_SANITIZE "Build the layers that touch arrays, from runtime on, with AddressSanitizer" OFF)

include(cmake/toolchain.cmake)
include(cmake/targets.cmake)

# The layers, lowest first. Each may use only those above it in this list.
set(BERTH_LAYERS base device)
if(BERTH_BUILD_RUNTIME)
  list(APPEND BERTH_LAYERS ir import compile runtime backends api cli)
endif()
# The agent uses none of the runtime.
if(BERTH_BUILD_AGENT)
  list(APPEND BERTH_LAYERS node)
endif()
foreach(layer ${BERTH_LAYERS})
  if(BERTH_SANITIZE AND layer STREQUAL runtime)
    add_compile_options(-O1 -fsanitize=address)
    add_link_options(-fsanitize=address)
    set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
  endif()
  add_subdirectory(src/${layer})
endforeach()

if(BERTH_BUILD_RUNTIME)
  include(cmake/install.cmake)
endif()

if(BERTH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
