#include "compile/fuse/kernel_builder.h"

#include <algorithm>

namespace berth {
namespace {

using enum OpKind;

// Keeps the nodes that `roots` need, depth first, so that few values are live at a time.
class NodeOrderer {
 public:
  explicit NodeOrderer(std::vector<Node>& nodes) : nodes_(nodes), new_ids_(nodes.size(), kNoNode) {}

  std::vector<Node> Order(const std::vector<NodeId>& roots) {
    ordered_.reserve(nodes_.size());
    for (const NodeId root : roots) Visit(root);
    return std::move(ordered_);
  }

 private:
  NodeId Visit(NodeId id) {
    if (id == kNoNode) return kNoNode;
    if (new_ids_[id] == kNoNode) {
      for (NodeId& input : nodes_[id].inputs) input = Visit(input);
      new_ids_[id] = static_cast<NodeId>(ordered_.size());
      ordered_.push_back(std::move(nodes_[id]));
    }
    return new_ids_[id];
  }

  std::vector<Node>& nodes_;
  std::vector<NodeId> new_ids_;
  std::vector<Node> ordered_;
};

void FindAxes(Kernel& kernel) {
  const bool is_scatter = !kernel.Has(NodeKind::kReduce);
  for (Node& node : kernel.nodes) {
    node.axes = node.has_index() ? AxesOf(node.index) : 0;
    for (const NodeId input : node.inputs) {
      if (input != kNoNode) node.axes |= kernel.nodes[input].axes;
    }
    if (node.kind == NodeKind::kReduce) node.axes &= ~kernel.sequential_axes;
    // Adding the same value to the same position many times is not the same as adding it once.
    if (node.kind == NodeKind::kStore && node.op && is_scatter) node.axes |= kernel.sequential_axes;
  }
}

// Rewrites a node to do the work of an input that only it uses.
class OpCombiner {
 public:
  explicit OpCombiner(std::vector<Node>& nodes) : nodes_(nodes), use_counts_(nodes.size()) {
    for (const Node& node : nodes) {
      for (const NodeId input : node.inputs) {
        if (input != kNoNode) ++use_counts_[input];
      }
    }
  }

  void Combine(Node& node) const {
    if (node.op == kAdd && node.kind == NodeKind::kReduce && IsFloat(node.type)) {
      if (const Node* product = Private(node.inputs[0], kMultiply)) node.inputs = product->inputs;
    }
    if (node.kind != NodeKind::kApply) return;
    if (node.op == kAdd && IsFloat(node.type) && !FuseProduct(node, 1, 0)) FuseProduct(node, 0, 1);
    if (node.op == kOr && !FuseRotation(node, 0, 1)) FuseRotation(node, 1, 0);
  }

 private:
  const Node* Private(NodeId id, OpKind op) const {
    const Node& node = nodes_[id];
    return node.kind == NodeKind::kApply && node.op == op && use_counts_[id] == 1 ? &node : nullptr;
  }

  bool FuseProduct(Node& sum, int product_side, int other_side) const {
    const Node* product = Private(sum.inputs[product_side], kMultiply);
    if (product == nullptr) return false;
    sum.op = kMultiplyAdd;
    sum.inputs = {product->inputs[0], product->inputs[1], sum.inputs[other_side]};
    return true;
  }

  bool FuseRotation(Node& either, int left_side, int right_side) const {
    const Node* left = Private(either.inputs[left_side], kShiftLeft);
    const Node* right = Private(either.inputs[right_side], kShiftRightLogical);
    if (left == nullptr || right == nullptr || left->inputs[0] != right->inputs[0]) return false;
    const Node& left_count = nodes_[left->inputs[1]];
    const Node& right_count = nodes_[right->inputs[1]];
    if (left_count.kind != NodeKind::kConstant || right_count.kind != NodeKind::kConstant) return false;
    const uint64_t width = BitWidth(either.type);
    if (left_count.constant.bits() >= width || right_count.constant.bits() != width - left_count.constant.bits()) {
      return false;
    }
    either.op = kRotateLeft;
    either.inputs = left->inputs;
    return true;
  }

  std::vector<Node>& nodes_;
  std::vector<int> use_counts_;
};

std::vector<NodeId> StoresOf(const Kernel& kernel) {
  std::vector<NodeId> stores;
  for (NodeId id = 0; id < std::ssize(kernel.nodes); ++id) {
    if (kernel.nodes[id].kind == NodeKind::kStore) stores.push_back(id);
  }
  return stores;
}

}  // namespace

KernelBuilder::KernelBuilder(int64_t point_count) { AddAxis(point_count); }

AffineIndex KernelBuilder::DenseIndex(AxisSet axes) const {
  AffineIndex index{0, Dims(kernel_.extents.size(), 0)};
  int64_t stride = 1;
  for (int axis = kernel_.axis_count() - 1; axis >= 0; --axis) {
    if (!HasAxis(axes, axis)) continue;
    index.strides[axis] = stride;
    stride *= kernel_.extents[axis];
  }
  return index;
}

NodeId KernelBuilder::Add(Node node) {
  node.index.strides.resize(kernel_.extents.size());
  kernel_.nodes.push_back(std::move(node));
  return static_cast<NodeId>(kernel_.nodes.size()) - 1;
}

AxisSet KernelBuilder::AddAxis(int64_t extent) {
  if (extent == 1) return 0;
  kernel_.extents.push_back(extent);
  for (Node& node : kernel_.nodes) node.index.strides.push_back(0);
  return AxisBit(kernel_.axis_count() - 1);
}

void KernelBuilder::Split(const AxisSplit& split) {
  const int outer = split.axis;
  kernel_.extents[outer] /= split.inner_extent;
  kernel_.extents.insert(kernel_.extents.begin() + outer + 1, split.inner_extent);
  for (Node& node : kernel_.nodes) {
    Dims& strides = node.index.strides;
    const int64_t inner_stride = strides[outer];
    strides[outer] *= split.inner_extent;
    strides.insert(strides.begin() + outer + 1, inner_stride);
  }
  const AxisSet sequential = kernel_.sequential_axes;
  kernel_.sequential_axes = (sequential & (AxisBit(outer + 1) - 1)) | (sequential >> outer << (outer + 1));
}

bool KernelBuilder::Relayout(NodeId id, const Dims& dims, const AffineIndex& layout) {
  while (true) {
    Composition composed = Compose(node(id).index, kernel_.extents, dims, layout);
    if (composed.index) {
      node(id).index = std::move(*composed.index);
      return true;
    }
    if (!composed.split) return false;
    Split(*composed.split);
  }
}

Kernel KernelBuilder::Finish(bool combine_ops) && {
  // Fusion goes backwards, so this is the order of the program.
  std::ranges::reverse(roots_);
  kernel_.nodes = NodeOrderer(kernel_.nodes).Order(roots_);
  if (combine_ops) {
    const OpCombiner combiner(kernel_.nodes);
    for (Node& node : kernel_.nodes) combiner.Combine(node);
    const std::vector<NodeId> stores = StoresOf(kernel_);
    kernel_.nodes = NodeOrderer(kernel_.nodes).Order(stores);
  }
  std::vector<AffineIndex*> indices;
  for (Node& node : kernel_.nodes) {
    if (node.has_index()) {
      indices.push_back(&node.index);
    } else {
      node.index = {};
    }
  }
  MergeAxes(kernel_.extents, indices, kernel_.sequential_axes);
  FindAxes(kernel_);
  return std::move(kernel_);
}

void MergeAxes(Dims& extents, std::span<AffineIndex* const> indices, AxisSet& boundary) {
  for (int outer = static_cast<int>(extents.size()) - 2; outer >= 0; --outer) {
    const int inner = outer + 1;
    const auto runs_through = [&](const AffineIndex* index) {
      return index->strides[outer] == index->strides[inner] * extents[inner];
    };
    if (HasAxis(boundary, outer) != HasAxis(boundary, inner) || !std::ranges::all_of(indices, runs_through)) continue;
    extents[inner] *= extents[outer];
    extents.erase(extents.begin() + outer);
    for (AffineIndex* index : indices) index->strides.erase(index->strides.begin() + outer);
    boundary = (boundary & (AxisBit(outer) - 1)) | (boundary >> inner << outer);
  }
}

}  // namespace berth
