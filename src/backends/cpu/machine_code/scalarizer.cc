#include "backends/cpu/machine_code/scalarizer.h"

#include <algorithm>

#include "backends/cpu/tiles/tiling.h"
#include "compile/core/points.h"
#include "compile/core/scalar_ops.h"

namespace berth::cpu {
namespace {

using enum OpKind;

constexpr int64_t kMaxPoints = 256;
constexpr int64_t kMaxCopiedBytes = 256;
// In the time of one scalar op: starting a kernel in tiles, one of its instructions, a call to the C library, and
// moving a strided element into a tile.
constexpr int64_t kKernelCost = 150;
constexpr int64_t kInstructionCost = 20;
constexpr int64_t kCallCost = 40;
constexpr int64_t kStridedCost = 4;

bool IsTranscendental(OpKind op) {
  return op == kCosine || op == kErf || op == kExponential || op == kExponentialMinusOne || op == kLog ||
         op == kLogPlusOne || op == kLogistic || op == kSine || op == kTanh;
}

// The kernel's extents, with 1 along the axes outside `axes`.
Dims ExtentsOf(const Kernel& kernel, AxisSet axes) {
  Dims extents = kernel.extents;
  for (int axis = 0; axis < kernel.axis_count(); ++axis) {
    if (!HasAxis(axes, axis)) extents[axis] = 1;
  }
  return extents;
}

// A node's ops, one for each point of its own axes.
class PointTable {
 public:
  PointTable(const Kernel& kernel, AxisSet axes)
      : index_(AffineIndex::Dense(ExtentsOf(kernel, axes))), ops_(kernel.PointCount(axes), kNoNode) {
    for (int axis = 0; axis < kernel.axis_count(); ++axis) {
      if (!HasAxis(axes, axis)) index_.strides[axis] = 0;
    }
  }

  NodeId& operator[](const Dims& point) { return ops_[PositionAt(index_, point)]; }

 private:
  AffineIndex index_;
  std::vector<NodeId> ops_;
};

}  // namespace

bool IsWorthScalarizing(const Step& step, const Program& program) {
  // Addresses are a register and a 32-bit displacement.
  const auto is_near = [&](BufferId id) {
    return program.buffers[id].place.offset + program.buffers[id].size <= INT32_MAX;
  };
  if (!std::ranges::all_of(step.reads, is_near) || !std::ranges::all_of(step.writes, is_near)) return false;
  if (std::holds_alternative<Copy>(step.work)) return program.buffers[step.writes[0]].size <= kMaxCopiedBytes;
  const auto* kernel = std::get_if<Kernel>(&step.work);
  if (kernel == nullptr || Product(kernel->extents) > kMaxPoints) return false;

  int64_t scalar_cost = 0;
  int64_t tile_cost = kKernelCost;
  for (const Node& node : kernel->nodes) {
    if (node.type != ElementType::kBool && !IsWide(node.type)) return false;
    const bool is_call = node.kind == NodeKind::kApply && IsTranscendental(*node.op);
    scalar_cost += kernel->PointCount(WorkAxes(*kernel, node)) * (is_call ? kCallCost : 1);
    // Vector loops gather and scatter strided elements one at a time, too.
    const bool is_access = node.kind == NodeKind::kLoad || node.kind == NodeKind::kStore;
    if (is_access && std::ranges::count(node.index.strides, 1) == 0)
      tile_cost += kStridedCost * kernel->PointCount(node.axes);
    if (node.kind != NodeKind::kConstant) tile_cost += kInstructionCost + (is_call ? kCallCost : 0);
  }
  return scalar_cost <= tile_cost;
}

void Scalarizer::Add(const Step& step) {
  if (const auto* kernel = std::get_if<Kernel>(&step.work)) return AddKernel(*kernel);
  AddCopy(program_.buffers[step.reads[0]], program_.buffers[step.writes[0]].place);
}

std::vector<ScalarOp> Scalarizer::Take() {
  known_contents_.clear();
  constants_.clear();
  return std::exchange(ops_, {});
}

// One point is finished before the next is begun, so that few values are live at a time.
void Scalarizer::AddKernel(const Kernel& kernel) {
  const std::vector<int> phases = PhasesOf(kernel);
  std::vector<PointTable> tables;
  for (const Node& node : kernel.nodes) tables.emplace_back(kernel, node.axes);
  for (int phase = 0; phase <= std::ranges::max(phases); ++phase) {
    ForEachPoint(kernel.extents, [&](const Dims& point) {
      const AxisSet moved = AxesOf({.strides = point});
      for (size_t id = 0; id < tables.size(); ++id) {
        const Node& node = kernel.nodes[id];
        if (phases[id] != phase || (moved & ~WorkAxes(kernel, node)) != 0) continue;
        std::array<NodeId, 3> inputs = node.inputs;
        for (NodeId& input : inputs) {
          if (input != kNoNode) input = tables[input][point];
        }
        NodeId& result = tables[id][point];
        result = node.kind == NodeKind::kReduce ? Accumulate(node, inputs, result) : AtPoint(node, inputs, point);
      }
    });
  }
}

NodeId Scalarizer::Accumulate(const Node& node, const std::array<NodeId, 3>& inputs, NodeId total) {
  if (inputs[1] != kNoNode)
    return Apply(total == kNoNode ? kMultiply : kMultiplyAdd, node.type, {inputs[0], inputs[1], total});
  return total == kNoNode ? inputs[0] : Apply(*node.op, node.type, {total, inputs[0], kNoNode});
}

NodeId Scalarizer::AtPoint(const Node& node, const std::array<NodeId, 3>& inputs, const Dims& point) {
  if (node.kind == NodeKind::kConstant) return Constant(node.constant);
  if (node.kind == NodeKind::kApply) return Apply(*node.op, node.type, inputs);
  const int64_t position = PositionAt(node.index, point);
  if (node.kind == NodeKind::kIndex) return Constant(Scalar::FromInt(node.type, position));

  const ProgramBuffer& buffer = program_.buffers[node.buffer];
  const Place place{buffer.place.base, buffer.place.offset + position * ByteWidth(node.type)};
  if (node.kind == NodeKind::kLoad) return Load(node.type, place, inputs[0]);

  NodeId value = inputs[0];
  const NodeId offset = inputs[1];
  if (node.op) {
    NodeId readable = kNoNode;
    if (offset != kNoNode) {
      const ElementType type = ops_[offset].type;
      readable = Apply(kMaximum, type, {offset, Constant(Scalar::FromInt(type, 0)), kNoNode});
    }
    value = Apply(*node.op, node.type, {Load(node.type, place, readable), value, kNoNode});
  }
  if (offset == kNoNode) {
    Store(value, place);
  } else {
    Forget(buffer.place, buffer.size);
    Push({.kind = NodeKind::kStore, .type = node.type, .inputs = {value, offset, kNoNode}, .place = place});
  }
  return kNoNode;
}

// A copy has no type, so it moves elements as the type that they were last seen as.
void Scalarizer::AddCopy(const ProgramBuffer& from, const Place& to) {
  for (int64_t done = 0; done < from.size;) {
    const Place source{from.place.base, from.place.offset + done};
    const auto known = known_contents_.find({source.base, source.offset});
    ElementType type = known != known_contents_.end() ? ops_[known->second].type : ElementType::kU32;
    if (done + ByteWidth(type) > from.size) type = ElementType::kBool;
    Store(Load(type, source), {to.base, to.offset + done});
    done += ByteWidth(type);
  }
}

NodeId Scalarizer::Push(const ScalarOp& op) {
  ops_.push_back(op);
  return static_cast<NodeId>(ops_.size()) - 1;
}

NodeId Scalarizer::Constant(Scalar value) {
  const auto [entry, is_new] = constants_.try_emplace({value.type(), value.bits()});
  if (is_new) entry->second = Push({.kind = NodeKind::kConstant, .type = value.type(), .constant = value});
  return entry->second;
}

NodeId Scalarizer::Apply(OpKind op, ElementType type, std::array<NodeId, 3> inputs) {
  return Push({.kind = NodeKind::kApply, .type = type, .op = op, .inputs = inputs});
}

NodeId Scalarizer::Load(ElementType type, const Place& place, NodeId offset) {
  const ScalarOp load{.kind = NodeKind::kLoad, .type = type, .inputs = {offset, kNoNode, kNoNode}, .place = place};
  if (offset != kNoNode) return Push(load);
  const auto known = known_contents_.find({place.base, place.offset});
  if (known == known_contents_.end() || ByteWidth(ops_[known->second].type) != ByteWidth(type)) {
    return known_contents_[{place.base, place.offset}] = Push(load);
  }
  return ops_[known->second].type == type ? known->second
                                          : Apply(kBitcastConvert, type, {known->second, kNoNode, kNoNode});
}

void Scalarizer::Store(NodeId value, const Place& place) {
  const ElementType type = ops_[value].type;
  Forget(place, ByteWidth(type));
  known_contents_[{place.base, place.offset}] = value;
  Push({.kind = NodeKind::kStore, .type = type, .inputs = {value, kNoNode, kNoNode}, .place = place});
}

void Scalarizer::Forget(const Place& place, int64_t size) {
  constexpr int64_t kWidest = 8;
  auto entry = known_contents_.upper_bound({place.base, place.offset - kWidest});
  while (entry != known_contents_.end() && entry->first < Address{place.base, place.offset + size}) {
    const bool overlaps = entry->first.second + ByteWidth(ops_[entry->second].type) > place.offset;
    entry = overlaps ? known_contents_.erase(entry) : std::next(entry);
  }
}

}  // namespace berth::cpu
