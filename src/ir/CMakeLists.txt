berth_library(ir
  SOURCES
    attribute.cc dims.cc element_type.cc ir.cc literal.cc op_schema.cc ops.cc printer.cc scalar.cc sharding.cc
    small_float.cc type.cc verifier.cc
    verify/algebra.cc verify/checks.cc verify/communication.cc verify/control.cc verify/elementwise.cc
    verify/indexing.cc verify/reductions.cc verify/shapes.cc verify/shardy.cc
  USES berth_base)
