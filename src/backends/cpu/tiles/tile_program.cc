#include "backends/cpu/tiles/tile_program.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "backends/cpu/simd/tile_functions.h"
#include "backends/cpu/tiles/scalar_loops.h"
#include "base/error.h"
#include "base/math.h"
#include "compile/core/scalar_ops.h"

namespace berth::cpu {
namespace {

using enum NodeKind;

// Hands out scratch memory, reusing first what was freed last and so is surely still in the cache.
class ScratchAllocator {
 public:
  int32_t Fresh(int64_t size) {
    const int64_t offset = std::exchange(size_, size_ + size);
    BERTH_CHECK(size_ <= INT32_MAX);
    return static_cast<int32_t>(offset);
  }

  int32_t Any(int64_t size) {
    const auto match = std::ranges::find(free_.rbegin(), free_.rend(), size, &Slot::size);
    if (match == free_.rend()) return Fresh(size);
    const int32_t offset = match->offset;
    free_.erase(std::next(match).base());
    return offset;
  }

  struct Slot {
    int32_t offset = 0;
    int64_t size = 0;
  };
  void Free(Slot slot) {
    if (slot.size > 0) free_.push_back(slot);
  }

  int64_t size() const { return size_; }

 private:
  std::vector<Slot> free_;
  int64_t size_ = 0;
};

class TileCompiler {
 public:
  TileCompiler(const Kernel& kernel, const Tiling& tiling, const Program& program)
      : kernel_(kernel), nodes_(kernel.nodes), tiling_(tiling), program_(program), values_(nodes_.size()) {}

  TileProgram Compile() && {
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) AddStream(id);
    result_.pointer_count = Frame::kFirstStreamPointer + static_cast<int>(result_.streams.size());
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) Survey(id);
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) FindDirectStore(id);
    const std::vector<Schedule> schedules = MakeSchedules();
    AllocateAccumulators();
    for (const Schedule& schedule : schedules) EmitSegment(schedule);
    result_.scratch_bytes = scratch_.size() + kVectorBytes;
    return std::move(result_);
  }

 private:
  // What the compiler knows of a node.
  struct Value {
    NodeId source = kNoNode;  // Itself, unless it only renames the bits of another node.
    TileShape shape = kScalarShape;
    TileFunction vector_function = nullptr;
    int stream = 0;
    int level = 0;  // 1 more than the innermost parallel loop that it depends on.
    int phase = 0;
    bool is_sequential = false;  // Whether it changes inside the sequential loops.

    bool needs_dense = false;  // Whether a vector loop reads it as it is...
    bool needs_splat = false;  // ...or broadcast along the columns.
    bool is_pinned = false;    // Whether it is used by instructions that run more often than its own.
    NodeId last_user = kNoNode;
    NodeId direct_store = kNoNode;  // The store that it is computed straight into; for that store, itself.

    TileOperand plain;
    TileOperand splat;
    ScratchAllocator::Slot plain_slot;
    ScratchAllocator::Slot splat_slot;
  };

  struct Schedule {
    std::vector<NodeId> nodes;
    bool is_sequential = false;
  };

  Value& ValueOf(NodeId id) { return values_[values_[id].source]; }
  TileShape WorkShape(NodeId id) const { return tiling_.ShapeOf(WorkAxes(kernel_, nodes_[id])); }
  bool IsSequential(int axis) const { return axis != Tiling::kNoAxis && HasAxis(kernel_.sequential_axes, axis); }
  const Place& PlaceOf(const Node& node) const { return program_.buffers[node.buffer].place; }

  // Analysis.

  void AddStream(NodeId id) {
    const Node& node = nodes_[id];
    if (!node.has_index()) return;
    const int64_t unit = node.kind == kIndex ? 1 : ByteWidth(node.type);
    TileProgram::Stream stream{.offset = node.index.offset * unit, .strides = node.index.strides};
    if (node.kind != kIndex) stream.place = PlaceOf(node);
    if (node.kind == kStore) stored_places_.push_back(PlaceOf(node));
    for (int64_t& stride : stream.strides) stride *= unit;
    values_[id].stream = Frame::kFirstStreamPointer + static_cast<int>(result_.streams.size());
    result_.streams.push_back(std::move(stream));
  }

  bool IsOverwritten(const Node& node) const {
    return node.kind == kLoad && std::ranges::count(stored_places_, PlaceOf(node)) != 0;
  }

  bool KeepsBits(const Node& node) const {
    if (node.op != OpKind::kConvert) return node.op == OpKind::kBitcastConvert;
    const ElementType from = nodes_[node.inputs[0]].type;
    return IsInteger(from) && IsInteger(node.type) && BitWidth(from) == BitWidth(node.type);
  }

  TileFunction VectorFunction(const Node& node) const {
    const ElementType type = nodes_[node.inputs[node.op == OpKind::kSelect ? 1 : 0]].type;
    if (node.op == OpKind::kConvert) return FindVectorConvert(type, node.type);
    const TileFunction function = FindVectorOp(*node.op, type);
    return function != nullptr ? function : FindVectorMath(*node.op, type);
  }

  // The factor of a product that a fold across rows can take as one number for each row.
  std::optional<int> WeightInput(NodeId id) const {
    const Node& node = nodes_[id];
    if (node.inputs[1] == kNoNode || DirectionOf(id) != FoldDirection::kRows) return std::nullopt;
    for (const int i : {1, 0}) {
      if ((tiling_.ShapeOf(nodes_[node.inputs[i]].axes) & kAlongColumns) == 0) return i;
    }
    return std::nullopt;
  }

  FoldDirection DirectionOf(NodeId id) const {
    const TileShape work = WorkShape(id);
    if (IsSequential(work == kAlongRows ? tiling_.row_axis : tiling_.column_axis)) return FoldDirection::kColumns;
    return work == kFullShape && IsSequential(tiling_.row_axis) ? FoldDirection::kRows : FoldDirection::kNone;
  }

  void Survey(NodeId id) {
    const Node& node = nodes_[id];
    Value& value = values_[id];
    value.source = id;
    value.shape = tiling_.ShapeOf(node.axes);
    for (size_t i = 0; i < tiling_.parallel_loops.size(); ++i) {
      if (HasAxis(node.axes, tiling_.parallel_loops[i].axis)) value.level = static_cast<int>(i) + 1;
    }
    for (const Tiling::Loop& loop : tiling_.sequential_loops) {
      value.is_sequential = value.is_sequential || HasAxis(WorkAxes(kernel_, node), loop.axis);
    }
    if (node.kind == kApply && KeepsBits(node) && !IsOverwritten(nodes_[node.inputs[0]])) {
      value.source = values_[node.inputs[0]].source;
      return;
    }
    if (node.kind == kApply && !KeepsBits(node)) value.vector_function = VectorFunction(node);

    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (node.inputs[i] == kNoNode) continue;
      Value& input = ValueOf(node.inputs[i]);
      input.last_user = id;
      if (node.kind == kReduce ? WeightInput(id) == i : value.vector_function == nullptr) continue;
      (IsBroadcastAlongColumns(input.shape, WorkShape(id)) ? input.needs_splat : input.needs_dense) = true;
    }
  }

  static bool IsBroadcastAlongColumns(TileShape shape, TileShape user) {
    return shape != user && (shape & kAlongColumns) == 0;
  }

  void FindDirectStore(NodeId id) {
    const Node& store = nodes_[id];
    const bool is_scatter = kernel_.sequential_axes != 0 && !kernel_.Has(kReduce);
    if (store.kind != kStore || store.op || store.dynamic_offset() != kNoNode || is_scatter) return;
    Value& stored = ValueOf(store.inputs[0]);
    const Node& node = nodes_[stored.source];
    if (node.kind != kApply || node.axes != store.axes || stored.direct_store != kNoNode) return;
    if (tiling_.StridesOf(store.index, stored.shape).columns != 1) return;
    for (NodeId other = 0; other < std::ssize(nodes_); ++other) {
      const bool is_read_later = nodes_[other].kind == kLoad && values_[other].last_user > stored.source;
      if (is_read_later && PlaceOf(nodes_[other]) == PlaceOf(store)) return;
    }
    stored.direct_store = values_[id].direct_store = id;
  }

  // Without sequential loops, one list does everything. With them, each phase has a list outside those loops and a list
  // inside, which computes again whatever it needs from the earlier ones, since no more than a tile of that was kept.
  std::vector<Schedule> MakeSchedules() {
    const std::vector<int> phases =
        tiling_.sequential_loops.empty() ? std::vector<int>(nodes_.size()) : PhasesOf(kernel_);
    std::vector<Schedule> schedules;
    for (int phase = 0; phase <= std::ranges::max(phases); ++phase) {
      Schedule outer;
      Schedule inner{.is_sequential = true};
      std::vector<bool> is_needed(nodes_.size());
      for (auto id = static_cast<NodeId>(nodes_.size()); id-- > 0;) {
        const Node& node = nodes_[id];
        values_[id].phase = phases[id];
        if (!values_[id].is_sequential) {
          if (phases[id] == phase) outer.nodes.push_back(id);
          continue;
        }
        if (node.kind == kReduce || node.kind == kStore ? phases[id] != phase : !is_needed[id]) continue;
        inner.nodes.push_back(id);
        for (const NodeId input : node.inputs) {
          if (input != kNoNode) is_needed[input] = true;
        }
      }
      std::ranges::reverse(outer.nodes);
      std::ranges::reverse(inner.nodes);
      if (phase == 0) std::ranges::stable_sort(outer.nodes, {}, [&](NodeId id) { return values_[id].level; });
      schedules.push_back(std::move(outer));
      if (!inner.nodes.empty()) schedules.push_back(std::move(inner));
    }
    PinValues();
    return schedules;
  }

  void PinValues() {
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) {
      const Value& user = values_[id];
      for (const NodeId input : nodes_[id].inputs) {
        if (input == kNoNode || user.source != id) continue;
        Value& value = ValueOf(input);
        const bool is_apart = user.is_sequential || user.phase != value.phase || user.level != value.level;
        const bool is_accumulator = nodes_[value.source].kind == kReduce;
        value.is_pinned = value.is_pinned || is_accumulator || (!value.is_sequential && is_apart);
      }
    }
  }

  // Scratch memory.

  TileOperand AllocateTile(Value& value, ElementType type, std::span<const NodeId> inputs = {}) {
    const TileSize size = tiling_.SizeOf(value.shape);
    const int64_t row_bytes = RoundUp(size.columns * ByteWidth(type), kVectorBytes);
    const int64_t bytes = size.rows * row_bytes;
    value.plain_slot = {value.is_pinned ? scratch_.Fresh(bytes) : ReuseOrAllocate(value, type, bytes, inputs), bytes};
    return {Frame::kScratchPointer, value.plain_slot.offset, value.shape == kFullShape ? row_bytes : 0,
            ByteWidth(type)};
  }

  // An elementwise op may write over an input of its own layout that nothing reads afterwards.
  int32_t ReuseOrAllocate(const Value& value, ElementType type, int64_t bytes, std::span<const NodeId> inputs) {
    for (const NodeId id : inputs) {
      if (id == kNoNode) continue;
      Value& input = ValueOf(id);
      if (DiesAt(input, value.source) && input.plain_slot.size == bytes && input.shape == value.shape &&
          input.plain.column_stride == ByteWidth(type)) {
        return std::exchange(input.plain_slot, {}).offset;
      }
    }
    return scratch_.Any(bytes);
  }

  static bool DiesAt(const Value& value, NodeId user) { return !value.is_pinned && value.last_user == user; }

  void AllocateAccumulators() {
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) {
      const Node& node = nodes_[id];
      if (node.kind != kReduce) continue;
      Value& value = values_[id];
      value.plain = AllocateTile(value, node.type);
      Instruction merge{.run = FindFold(*node.op, node.type, FoldDirection::kNone, FoldInput::kPlain),
                        .shape = value.shape,
                        .output = value.plain,
                        .inputs = {value.plain}};
      merge.inputs[0].pointer = Frame::kPartialSumsPointer;
      if (tiling_.reduction_parts > 1) result_.merges.push_back(merge);
    }
    result_.accumulator_bytes = scratch_.size();
  }

  // Operands.

  TileOperand ConstantOperand(Scalar constant) {
    const int width = ByteWidth(constant.type());
    const auto [entry, is_new] =
        constant_offsets_.try_emplace({width, constant.bits()}, result_.constants.size() * kVectorBytes);
    if (is_new) {
      std::byte* const bytes = result_.constants.emplace_back().bytes.data();
      for (int i = 0; i < kVectorBytes; i += width) constant.Store(bytes + i);
    }
    return {Frame::kConstantsPointer, entry->second, 0, 0};
  }

  TileOperand StreamOperand(NodeId id) const {
    const Node& node = nodes_[id];
    const int64_t unit = node.kind == kIndex ? 1 : ByteWidth(node.type);
    const TileSize strides = tiling_.StridesOf(node.index, values_[id].shape);
    return {values_[id].stream, 0, strides.rows * unit, strides.columns * unit};
  }

  // For a function that takes any strides.
  TileOperand StridedInput(NodeId id, TileShape user) {
    const Value& value = ValueOf(id);
    TileOperand operand = value.plain;
    if (!IsBroadcastAlongColumns(value.shape, user)) return operand;
    operand.row_stride = value.shape == kAlongRows ? operand.column_stride : 0;
    operand.column_stride = 0;
    return operand;
  }

  TileOperand VectorInput(NodeId id, TileShape user) {
    const Value& value = ValueOf(id);
    return IsBroadcastAlongColumns(value.shape, user) ? value.splat : value.plain;
  }

  // Instructions.

  void Emit(const Instruction& instruction) { result_.segments.back().instructions.push_back(instruction); }

  void EmitSegment(const Schedule& schedule) {
    const bool is_first = result_.segments.empty();
    result_.segments.push_back({.is_sequential = schedule.is_sequential});
    const std::vector<Instruction>& instructions = result_.segments.back().instructions;
    for (const NodeId id : std::exchange(finished_sums_, {})) EmitSplat(id);
    for (const NodeId id : schedule.nodes) {
      for (const NodeId input : nodes_[id].inputs) {
        if (input != kNoNode && values_[id].source == id) ValueOf(input).last_user = id;
      }
    }
    for (const NodeId id : schedule.nodes) {
      if (is_first) result_.restarts.resize(values_[id].level, instructions.size());
      if (values_[id].source == id) EmitNode(id);
    }
    if (is_first) result_.restarts.resize(tiling_.parallel_loops.size(), instructions.size());
  }

  void EmitNode(NodeId id) {
    const Node& node = nodes_[id];
    Value& value = values_[id];
    if (node.kind == kConstant) {
      value.plain = value.splat = ConstantOperand(node.constant);
      return;
    }
    if (node.kind == kIndex) {
      value.plain = AllocateTile(value, node.type);
      Emit({.run = FindIndex(node.type), .shape = value.shape, .output = value.plain, .inputs = {StreamOperand(id)}});
    }
    if (node.kind == kLoad) EmitLoad(id);
    if (node.kind == kApply) EmitApply(id);
    if (node.kind == kReduce) EmitReduce(id);
    if (node.kind == kStore && value.direct_store == kNoNode) EmitStore(id);

    if (node.kind == kReduce && value.is_sequential) {
      finished_sums_.push_back(id);
    } else {
      EmitSplat(id);
    }
    for (const NodeId input : node.inputs) {
      if (input == kNoNode || !DiesAt(ValueOf(input), id)) continue;
      scratch_.Free(std::exchange(ValueOf(input).plain_slot, {}));
      scratch_.Free(std::exchange(ValueOf(input).splat_slot, {}));
    }
  }

  void EmitSplat(NodeId id) {
    Value& value = values_[id];
    if (!value.needs_splat) return;
    const int64_t bytes = tiling_.SizeOf(value.shape).columns * kVectorBytes;
    value.splat_slot = {value.is_pinned ? scratch_.Fresh(bytes) : scratch_.Any(bytes), bytes};
    value.splat = {Frame::kScratchPointer, value.splat_slot.offset, value.shape == kAlongRows ? kVectorBytes : 0, 0};
    Emit({.run = FindSplat(ByteWidth(nodes_[id].type)),
          .shape = value.shape,
          .output = value.splat,
          .inputs = {value.plain}});
  }

  // A load is read where it lies, unless a vector loop needs it contiguous and it is not.
  void EmitLoad(NodeId id) {
    const Node& node = nodes_[id];
    Value& value = values_[id];
    const int width = ByteWidth(node.type);
    TileOperand memory = StreamOperand(id);
    if (const NodeId offset = node.dynamic_offset(); offset != kNoNode) {
      Instruction instruction{
          .shape = value.shape, .output_type = node.type, .inputs = {memory, StridedInput(offset, value.shape)}};
      if (ValueOf(offset).shape != kScalarShape) {
        instruction.run = FindGather(width, nodes_[offset].type);
        instruction.output = value.plain = AllocateTile(value, node.type);
        return Emit(instruction);
      }
      instruction.run = FindDisplace(nodes_[offset].type);
      instruction.output.pointer = memory.pointer = result_.pointer_count++;
      Emit(instruction);
    }
    value.plain = memory;
    if (!value.needs_dense || memory.column_stride == width) return;
    value.plain = AllocateTile(value, node.type);
    Emit({.run = FindMove(width), .shape = value.shape, .output = value.plain, .inputs = {memory}});
  }

  void EmitApply(NodeId id) {
    const Node& node = nodes_[id];
    Value& value = values_[id];
    Instruction instruction{.run = value.vector_function,
                            .shape = value.shape,
                            .may_overrun = value.direct_store == kNoNode,
                            .input_type = nodes_[node.inputs[0]].type,
                            .output_type = node.type};
    for (size_t i = 0; i < node.inputs.size() && node.inputs[i] != kNoNode; ++i) {
      const NodeId input = node.inputs[i];
      instruction.inputs[i] =
          instruction.run != nullptr ? VectorInput(input, value.shape) : StridedInput(input, value.shape);
    }
    if (instruction.run == nullptr) SetScalarLoop(node, instruction);
    value.plain =
        instruction.may_overrun ? AllocateTile(value, node.type, node.inputs) : StreamOperand(value.direct_store);
    instruction.output = value.plain;
    Emit(instruction);
  }

  void SetScalarLoop(const Node& node, Instruction& instruction) const {
    if (KeepsBits(node)) {
      instruction.run = FindMove(ByteWidth(node.type));
    } else if (node.op == OpKind::kConvert) {
      instruction.run = FindScalarConvert(instruction.input_type, node.type);
    } else {
      instruction.scalar_function = ErasedScalarFunction(*node.op, node.type);
      instruction.run = FindScalarLoop(node.type);
    }
  }

  void EmitReduce(NodeId id) {
    const Node& node = nodes_[id];
    const Value& value = values_[id];
    Instruction instruction{.shape = WorkShape(id), .output = value.plain};
    FoldInput input = FoldInput::kPlain;
    instruction.inputs[0] = VectorInput(node.inputs[0], instruction.shape);
    if (const std::optional<int> weight = WeightInput(id)) {
      input = FoldInput::kWeighted;
      instruction.inputs[0] = VectorInput(node.inputs[1 - *weight], instruction.shape);
      instruction.inputs[1] = StridedInput(node.inputs[*weight], instruction.shape);
    } else if (node.inputs[1] != kNoNode) {
      input = FoldInput::kProduct;
      instruction.inputs[1] = VectorInput(node.inputs[1], instruction.shape);
    }
    const FoldDirection direction = DirectionOf(id);
    if (direction == FoldDirection::kColumns && value.shape == kAlongRows)
      instruction.output.row_stride = ByteWidth(node.type);
    instruction.run = FindFold(*node.op, node.type, direction, input);
    Emit(instruction);
  }

  void EmitStore(NodeId id) {
    const Node& node = nodes_[id];
    const TileShape shape = values_[id].shape;
    const NodeId offset = node.dynamic_offset();
    Instruction instruction{
        .shape = shape, .output = StreamOperand(id), .inputs = {StridedInput(node.inputs[0], shape)}};
    if (offset == kNoNode && !node.op) {
      instruction.run = FindMove(ByteWidth(node.type));
      return Emit(instruction);
    }
    const Scalar zero = Scalar::FromInt(ElementType::kI32, 0);
    instruction.inputs[1] = offset == kNoNode ? ConstantOperand(zero) : StridedInput(offset, shape);
    instruction.run = FindScatter(node.type, offset == kNoNode ? zero.type() : nodes_[offset].type, node.op);
    if (node.op) instruction.scalar_function = ErasedScalarFunction(*node.op, node.type);
    Emit(instruction);
  }

  const Kernel& kernel_;
  const std::vector<Node>& nodes_;
  const Tiling& tiling_;
  const Program& program_;
  std::vector<Value> values_;
  absl::InlinedVector<Place, 4> stored_places_;
  std::vector<NodeId> finished_sums_;  // By the sequential segment just emitted.
  absl::flat_hash_map<std::pair<int, uint64_t>, int32_t> constant_offsets_;
  ScratchAllocator scratch_;
  TileProgram result_;
};

}  // namespace

TileProgram CompileTiles(const Kernel& kernel, const Tiling& tiling, const Program& program) {
  return TileCompiler(kernel, tiling, program).Compile();
}

}  // namespace berth::cpu
