find_package(absl REQUIRED)

berth_library(compile
  SOURCES
    compile.cc kernel.cc program.cc shape_dependence.cc
    complex/complex_math.cc complex/split_complex.cc
    core/affine_index.cc core/builder.cc core/builder_elementwise.cc core/builder_movement.cc
    core/builder_ranges.cc core/builder_reductions.cc core/core_ops.cc core/counted_loop.cc core/scalar_ops.cc
    fuse/drafts.cc fuse/fusion.cc fuse/kernel_builder.cc fuse/value_facts.cc
    lower/calls.cc lower/elementwise.cc lower/host_calls.cc lower/indexing.cc lower/linear_algebra.cc lower/lower.cc lower/movement.cc
    lower/products.cc lower/reductions.cc lower/sorting.cc lower/windows.cc
    lower/custom_call.cc lower/fft.cc lower/lapack_calls.cc
    lower/chlo.cc lower/chlo_structured.cc lower/collectives.cc lower/compiler_calls.cc lower/composites.cc
    lower/mapping.cc lower/named_ops.cc lower/quantized.cc lower/random.cc lower/shape_ops.cc lower/shorthands.cc
    lower/special_functions.cc
    memory/arena.cc memory/plan_memory.cc memory/sharing.cc
    rewrite/components.cc rewrite/interleave.cc rewrite/products.cc rewrite/prune.cc rewrite/seams.cc rewrite/use_counts.cc
    schedule/blockwise.cc schedule/chain.cc
    compile_parallel.cc flatten.cc grid.cc specialize.cc
    place/clusters.cc place/homes.cc
    shard/annotations.cc shard/axes.cc shard/emitter.cc shard/halo.cc shard/local_op.cc shard/partition.cc
    shard/propagation.cc shard/replicate.cc shard/reshard.cc shard/rules.cc shard/splitting.cc
  USES berth_ir absl::strings)
