// The kernel form: what fusion produces and every back end consumes.
//
// A kernel is a graph of scalar nodes over a box of loop axes. It says what to compute at each point and nothing about
// the order of the points, so a back end is free to tile, vectorise, unroll or spread them over threads.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compile/core/affine_index.h"
#include "ir/ops.h"
#include "ir/scalar.h"

namespace berth {

using BufferId = int;
using NodeId = int;
inline constexpr NodeId kNoNode = -1;

// Bit i stands for axis i.
using AxisSet = uint64_t;
constexpr AxisSet AxisBit(int axis) { return AxisSet{1} << axis; }
constexpr bool HasAxis(AxisSet axes, int axis) { return (axes & AxisBit(axis)) != 0; }

enum class NodeKind : uint8_t {
  kConstant,  // `constant`.
  kIndex,     // The number index(point).
  kLoad,      // `buffer` at index(point), plus inputs[0] if there is one.
  kApply,     // The elementwise `op` on the inputs.
  kReduce,    // inputs[0], times inputs[1] if there is one, combined by `op` along all the sequential axes.
  kStore,     // Writes inputs[0] to `buffer` at index(point), plus inputs[1] if there is one; a negative inputs[1]
              // skips the write. With an `op`, combines into what is there.
};

struct Node {
  NodeKind kind = NodeKind::kConstant;
  ElementType type = ElementType::kF32;
  std::optional<OpKind> op;
  std::array<NodeId, 3> inputs = {kNoNode, kNoNode, kNoNode};
  AxisSet axes = 0;  // Those along which its value can change. A store happens once for each point of them.
  BufferId buffer = -1;
  AffineIndex index;
  Scalar constant;

  bool has_index() const { return kind == NodeKind::kIndex || kind == NodeKind::kLoad || kind == NodeKind::kStore; }
  // The node that is added to the position of a load or a store.
  NodeId dynamic_offset() const { return inputs[kind == NodeKind::kStore ? 1 : 0]; }
};

struct Kernel {
  Dims extents;  // Each is 2 or more.
  // The axes that are reduced, or along which two stores may hit one position. Points that differ along any other
  // axis are independent.
  AxisSet sequential_axes = 0;
  // Each after its inputs. A store may share memory with a load of the same index whose users all come before the
  // store, so a back end keeps to this order at each point.
  std::vector<Node> nodes;

  int axis_count() const { return static_cast<int>(extents.size()); }
  int64_t PointCount(AxisSet axes) const;
  bool Has(NodeKind kind) const;
};

// The axes along which `index` moves.
AxisSet AxesOf(const AffineIndex& index);

// One line, such as "128x(512): 2 load, reduce_add, store, tanh". Sequential axes are in brackets.
std::string Describe(const Kernel& kernel);

}  // namespace berth
