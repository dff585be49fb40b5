berth_library(ir
  SOURCES attribute.cc element_type.cc ir.cc literal.cc ops.cc scalar.cc small_float.cc type.cc
  USES berth_base)
