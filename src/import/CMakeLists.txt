# Only its headers are used.
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)

berth_library(import
  SOURCES
    assembly.cc jax_export.cc model.cc normalize.cc replica_groups.cc values.cc
    bytecode/builtin.cc bytecode/byte_reader.cc bytecode/container.cc bytecode/decoder.cc bytecode/op_layouts.cc
    bytecode/reader.cc bytecode/shardy.cc bytecode/vhlo.cc
    text/attributes.cc text/function_parser.cc text/literals.cc text/locations.cc text/numbers.cc text/op_syntax.cc
    text/reader.cc text/scanner.cc text/shardy.cc text/types.cc
  USES berth_ir)
target_include_directories(berth_import SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR})

add_subdirectory(tensor_files)
add_subdirectory(tensorflow)
