// What each node of a kernel needs in a given tiling, and the order in which the nodes run.
#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/machine_code/vector_run.h"
#include "backends/cpu/simd/tile_functions.h"
#include "backends/cpu/tiles/tiling.h"
#include "compile/program.h"

namespace berth::cpu {

struct TileNode {
  // Its inputs, looking through the nodes that only rename bits. Those are in no list.
  std::array<NodeId, kMaxInterleaved> inputs = {kNoNode, kNoNode, kNoNode, kNoNode};
  TileShape shape = kScalarShape;
  int level = 0;               // 1 more than the innermost parallel loop that it depends on.
  bool is_sequential = false;  // Whether it changes inside the sequential loops.

  // An elementwise op runs in a generated loop with lanes of this width, or else in this precompiled vector loop, or
  // else one element at a time.
  int lane_bytes = 0;
  TileFunction vector_function = nullptr;
  // For a reduction. The weight is the factor of a product that it takes as one number for each row.
  FoldDirection direction = FoldDirection::kNone;
  std::optional<int> weight_input;

  bool needs_dense = false;  // Whether a vector loop reads it as it is...
  bool needs_splat = false;  // ...or as splats, because it is broadcast along the columns.
  bool is_pinned = false;    // Whether it is used by instructions that run more often than its own.
  // The store that it is computed straight into; for that store, itself.
  NodeId direct_store = kNoNode;
  // For the last of several stores that fill each other's gaps, the one at the lowest position. Its inputs are then the
  // values of them all, and the others are in no list.
  NodeId first_interleaved = kNoNode;
};

struct TileSchedule {
  // One node, or the nodes of one generated loop.
  using Group = absl::InlinedVector<NodeId, 4>;
  struct List {
    std::vector<Group> groups;
    bool is_sequential = false;
  };

  std::vector<TileNode> nodes;
  // Without sequential loops, one list does everything. With them, each phase has a list outside those loops and one
  // inside, which computes again whatever it needs from earlier phases, since no more than a tile of that was kept.
  // The first list is sorted by level.
  std::vector<List> lists;
};

TileSchedule ScheduleTiles(const Kernel& kernel, const Tiling& tiling, const Program& program, bool generates_code);

inline bool IsBroadcastAlongColumns(TileShape shape, TileShape user) {
  return shape != user && (shape & kAlongColumns) == 0;
}

// Whether an elementwise node's result has the bits of its input.
bool KeepsBits(const Kernel& kernel, const Node& node);

// An elementwise node with its types and constants, and no operands yet.
VectorOp AsVectorOp(const Kernel& kernel, const Node& node);

}  // namespace berth::cpu
