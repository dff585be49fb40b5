find_package(rapidcheck REQUIRED)

berth_test(import
  SOURCES byte_reader_test.cc damage_test.cc property_test.cc text_test.cc verifier_test.cc
  USES berth_import rapidcheck)
target_compile_definitions(import_test PRIVATE BERTH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Bytecode is tested against what JAX writes, so those tests are in tests/python. They read it through this program.
add_executable(print_model print_model.cc)
set_target_properties(print_model PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_libraries(print_model PRIVATE berth_import)

add_subdirectory(tensor_files)
