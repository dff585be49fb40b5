#pragma once

#include <vector>

#include "compile/kernel.h"

namespace berth {

// A kernel while fusion grows it from its stores towards its loads.
//
// It starts with one flat axis, and splits an axis only when some index would otherwise not be affine. A split
// rewrites the index of every node, so keep an index in a node rather than in a variable.
class KernelBuilder {
 public:
  explicit KernelBuilder(int64_t point_count);

  const Kernel& kernel() const { return kernel_; }
  Node& node(NodeId id) { return kernel_.nodes[id]; }
  AxisSet all_axes() const { return AxisBit(kernel_.axis_count()) - 1; }
  // Counts the points of `axes` in row-major order.
  AffineIndex DenseIndex(AxisSet axes) const;

  // Only the nodes that a store passed to AddRoot() depends on end up in the kernel.
  NodeId Add(Node node);
  void AddRoot(NodeId store) { roots_.push_back(store); }

  // Appends an axis along which no node moves yet. An extent of 1 adds none.
  AxisSet AddAxis(int64_t extent);
  void set_sequential_axes(AxisSet axes) { kernel_.sequential_axes = axes; }

  // The node's index is a position in an array of shape `dims`; makes it the position that `layout` gives that element.
  // Returns false, leaving its meaning as it was, if that cannot be affine.
  bool Relayout(NodeId id, const Dims& dims, const AffineIndex& layout);

  // With `combine_ops`, pairs of ops that hardware does as one become one node.
  Kernel Finish(bool combine_ops) &&;

 private:
  void Split(const AxisSplit& split);

  Kernel kernel_;
  std::vector<NodeId> roots_;
};

// Joins each pair of neighbouring axes that all of `indices` run through as one, unless `boundary` tells them apart.
void MergeAxes(Dims& extents, std::span<AffineIndex* const> indices, AxisSet& boundary);

}  // namespace berth
