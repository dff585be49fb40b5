#include "compile/kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace berth {
namespace {

std::string NameOf(const Node& node) {
  switch (node.kind) {
    case NodeKind::kConstant:
      return "constant";
    case NodeKind::kIndex:
      return "index";
    case NodeKind::kLoad:
      return node.dynamic_offset() == kNoNode ? "load" : "gather";
    case NodeKind::kStore:
      return node.dynamic_offset() == kNoNode ? "store" : "scatter";
    case NodeKind::kReduce:
      return fmt::format("reduce_{}", ShortName(*node.op));
    case NodeKind::kApply:
      break;
  }
  return std::string(ShortName(*node.op));
}

}  // namespace

int64_t Kernel::PointCount(AxisSet axes) const {
  int64_t count = 1;
  for (int axis = 0; axis < axis_count(); ++axis) {
    if (HasAxis(axes, axis)) count *= extents[axis];
  }
  return count;
}

bool Kernel::Has(NodeKind kind) const { return std::ranges::count(nodes, kind, &Node::kind) != 0; }

AxisSet AxesOf(const AffineIndex& index) {
  AxisSet axes = 0;
  for (size_t axis = 0; axis < index.strides.size(); ++axis) {
    if (index.strides[axis] != 0) axes |= AxisBit(static_cast<int>(axis));
  }
  return axes;
}

std::string Describe(const Kernel& kernel) {
  std::vector<std::string> axes;
  for (int axis = 0; axis < kernel.axis_count(); ++axis) {
    const std::string extent = std::to_string(kernel.extents[axis]);
    axes.push_back(HasAxis(kernel.sequential_axes, axis) ? "(" + extent + ")" : extent);
  }
  if (axes.empty()) axes.emplace_back("1");

  std::map<std::string, int> counts;
  for (const Node& node : kernel.nodes) {
    if (node.kind != NodeKind::kConstant) ++counts[NameOf(node)];
  }
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts) parts.push_back(count == 1 ? name : fmt::format("{} {}", count, name));
  return fmt::format("{}: {}", fmt::join(axes, "x"), fmt::join(parts, ", "));
}

}  // namespace berth
