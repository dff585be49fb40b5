berth_library(ir
  SOURCES
    attribute.cc element_type.cc ir.cc literal.cc op_schema.cc ops.cc printer.cc scalar.cc sharding.cc small_float.cc
    type.cc
  USES berth_base)
