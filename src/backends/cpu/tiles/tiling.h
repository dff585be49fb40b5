#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>

#include "backends/cpu/tiles/instruction.h"
#include "compile/kernel.h"

namespace berth::cpu {

// How a kernel's points are cut into tiles, and the order in which those are visited. It depends on the kernel alone,
// so sums are added up in the same order on any number of threads.
struct Tiling {
  static constexpr int kNoAxis = -1;
  struct Loop {
    int axis;
    int64_t step;
    int64_t count;
  };
  using Loops = absl::InlinedVector<Loop, 4>;

  int row_axis = kNoAxis;
  int column_axis = kNoAxis;  // Vectors run along this one.
  TileSize tile = {1, 1};
  // Outermost first, and only those that go round more than once. The sequential loops are inside the parallel ones.
  Loops parallel_loops;
  Loops sequential_loops;
  // When the parallel loops are too short to share out, the sequential ones are cut into this many partial sums.
  int64_t reduction_parts = 1;
  int64_t cycles = 0;  // An estimate, for one core.

  TileShape ShapeOf(AxisSet axes) const;
  TileSize SizeOf(TileShape shape) const;
  // The distances in elements between the rows and between the columns of a value of this shape.
  TileSize StridesOf(const AffineIndex& index, TileShape shape) const;
};

// Tries each pair of axes, so that vectors run along a long axis with contiguous loads wherever there is one.
Tiling ChooseTiling(const Kernel& kernel);

int64_t IterationCount(const Tiling::Loops& loops);

// The axes along which a node does work: a reduction works along those that its result lacks, too.
inline AxisSet WorkAxes(const Kernel& kernel, const Node& node) {
  return node.kind == NodeKind::kReduce ? node.axes | kernel.sequential_axes : node.axes;
}

// For each node, how many reductions, one after another, must end before it can be computed.
std::vector<int> PhasesOf(const Kernel& kernel);

}  // namespace berth::cpu
