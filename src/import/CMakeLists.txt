berth_library(import
  SOURCES
    assembly.cc model.cc normalize.cc values.cc
    bytecode/builtin.cc bytecode/byte_reader.cc bytecode/container.cc bytecode/decoder.cc bytecode/op_layouts.cc
    bytecode/reader.cc bytecode/shardy.cc bytecode/vhlo.cc
    text/attributes.cc text/function_parser.cc text/literals.cc text/locations.cc text/numbers.cc text/op_syntax.cc
    text/reader.cc text/scanner.cc text/shardy.cc text/types.cc
  USES berth_ir)

add_subdirectory(tensor_files)
