# berth_library(NAME SOURCES ... [USES ...] [OWN_FLAGS]) adds the static library berth_NAME. All share the headers that
# berth_base precompiles, except those that say OWN_FLAGS because they are compiled differently.
function(berth_library name)
  cmake_parse_arguments(ARG "OWN_FLAGS" "" "SOURCES;USES" ${ARGN})
  add_library(berth_${name} STATIC ${ARG_SOURCES})
  target_include_directories(berth_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(berth_${name} PUBLIC ${ARG_USES})
  if(NOT ARG_OWN_FLAGS AND NOT name STREQUAL base)
    target_precompile_headers(berth_${name} REUSE_FROM berth_base)
  endif()
endfunction()

# berth_test(NAME SOURCES ... [USES ...]) adds the GoogleTest program NAME_test.
function(berth_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  # Tests spend their time in the libraries, so optimising them only slows the build.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${ARG_USES} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# berth_export_only(TARGET MAP) limits what a shared library exports to a version script's list. Hidden visibility alone
# does not cover the standard library's templates.
function(berth_export_only target map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${map} LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map})
endfunction()
