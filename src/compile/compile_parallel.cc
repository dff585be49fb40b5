#include "compile/compile_parallel.h"

#include "compile/compile.h"
#include "compile/flatten.h"

namespace berth {

ParallelProgram CompileSharded(const Module& module, const Target& target, const PartitionOptions& partitioning,
                               const CompileOptions& options) {
  Partitioned partitioned = Partition(Flatten(module), partitioning);
  const auto program = std::make_shared<const Program>(Compile(
      partitioned.module, target, {.optimize = options.optimize, .flush_subnormals = options.flush_subnormals}));
  return {.name = program->name,
          .grid = partitioning.grid,
          .programs = {static_cast<size_t>(partitioning.grid.size()), program},
          .parameters = std::move(partitioned.parameters),
          .results = std::move(partitioned.results),
          .gatherings = std::move(partitioned.gatherings)};
}

}  // namespace berth
