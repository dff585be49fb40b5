# tests/python compares the readers through this program.
add_executable(print_model print_model.cc)
set_target_properties(print_model PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_libraries(print_model PRIVATE berth_import)
