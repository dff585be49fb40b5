berth_library(tensorflow
  SOURCES
    translate.cc
    files/checkpoint.cc files/event_file.cc files/graph.cc files/saved_model.cc files/tensor_proto.cc
    ops/array.cc ops/call.cc ops/control.cc ops/convolution.cc ops/hashing.cc ops/image.cc ops/indexing.cc
    ops/linear_algebra.cc ops/lists.cc ops/math.cc ops/neural.cc ops/op_table.cc ops/random.cc ops/reductions.cc
    ops/resampling.cc ops/slicing.cc ops/sparse.cc ops/state.cc ops/summary.cc ops/training.cc ops/xla.cc
    translate/control_flow.cc translate/counters.cc translate/emitter.cc translate/function_slice.cc translate/item.cc
    translate/list.cc translate/schedule.cc translate/tensor_elementwise.cc translate/tensor_movement.cc
    translate/tensor_reductions.cc translate/translator.cc
  USES berth_import)
# Its time goes on allocating and on verifying ops, so more optimisation would only lengthen the build.
target_compile_options(berth_tensorflow PRIVATE -O1)
