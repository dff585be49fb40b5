find_package(GTest REQUIRED)

list(REMOVE_ITEM BERTH_LAYERS cli)
foreach(layer ${BERTH_LAYERS})
  add_subdirectory(${layer})
endforeach()

if(NOT BERTH_BUILD_RUNTIME)
  return()
endif()

# The runtime's tests under ThreadSanitizer, for `make test-races`. The code that threads meet in is compiled again, and
# takes the place of its copy in the libraries; the compiler and the vector loops are linked as they are.
file(GLOB threaded_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/runtime/*.cc runtime/*_test.cc)
foreach(source api/device_group backends/cpu/collectives/communication backends/cpu/cpu_device backends/cpu/cpu_program
               backends/cpu/host_memory base/cancellation base/thread_pool)
  list(APPEND threaded_sources ${PROJECT_SOURCE_DIR}/src/${source}.cc)
endforeach()
add_executable(races_test EXCLUDE_FROM_ALL ${threaded_sources} api/device_group_test.cc base/thread_pool_test.cc)
set_target_properties(races_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_include_directories(races_test PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(races_test PRIVATE -O0 -fsanitize=thread)
target_link_options(races_test PRIVATE -fsanitize=thread)
target_link_libraries(races_test PRIVATE berth_api berth_import GTest::gmock GTest::gtest_main)
