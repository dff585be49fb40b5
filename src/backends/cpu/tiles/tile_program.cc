#include "backends/cpu/tiles/tile_program.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "backends/cpu/tiles/scalar_loops.h"
#include "backends/cpu/tiles/tile_schedule.h"
#include "base/error.h"
#include "base/math.h"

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
  TileCompiler(const Kernel& kernel, const Tiling& tiling, const Program& program, CodeMemory* code)
      : kernel_(kernel),
        tiling_(tiling),
        program_(program),
        code_(code),
        schedule_(ScheduleTiles(kernel, tiling, program, code != nullptr)),
        nodes_(kernel.nodes),
        tiles_(schedule_.nodes),
        values_(nodes_.size()) {}

  TileProgram Compile() && {
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) AddStream(id);
    result_.pointer_count = Frame::kFirstStreamPointer + static_cast<int>(result_.streams.size());
    AllocateAccumulators();
    for (const TileSchedule::List& list : schedule_.lists) EmitSegment(list);
    result_.scratch_bytes = scratch_.size() + kVectorBytes;
    return std::move(result_);
  }

 private:
  using Group = TileSchedule::Group;

  // Where a node's value is.
  struct Value {
    int stream = 0;
    TileOperand plain;
    TileOperand splat;
    ScratchAllocator::Slot plain_slot;
    ScratchAllocator::Slot splat_slot;
    const Group* last_user = nullptr;
  };

  void AddStream(NodeId id) {
    const Node& node = nodes_[id];
    if (!node.has_index()) return;
    const int64_t unit = node.kind == kIndex ? 1 : ByteWidth(node.type);
    TileProgram::Stream stream{.offset = node.index.offset * unit, .strides = node.index.strides};
    if (node.kind != kIndex) stream.place = program_.buffers[node.buffer].place;
    for (int64_t& stride : stream.strides) stride *= unit;
    values_[id].stream = Frame::kFirstStreamPointer + static_cast<int>(result_.streams.size());
    result_.streams.push_back(std::move(stream));
  }

  // Scratch memory.

  bool IsLastUse(NodeId id) const { return !tiles_[id].is_pinned && values_[id].last_user == group_; }

  // With `may_reuse_input`, takes over the memory of an input of the same layout that nothing reads afterwards.
  TileOperand AllocateTile(NodeId id, bool may_reuse_input = false) {
    const TileNode& tile = tiles_[id];
    const int64_t width = ByteWidth(nodes_[id].type);
    const TileSize size = tiling_.SizeOf(tile.shape);
    const int64_t row_bytes = RoundUp(size.columns * width, kVectorBytes);
    const int64_t bytes = size.rows * row_bytes;
    const auto is_reusable = [&](NodeId input) {
      return may_reuse_input && input != kNoNode && IsLastUse(input) && tiles_[input].shape == tile.shape &&
             values_[input].plain_slot.size == bytes && values_[input].plain.column_stride == width;
    };
    ScratchAllocator::Slot& slot = values_[id].plain_slot;
    if (tile.is_pinned) {
      slot = {scratch_.Fresh(bytes), bytes};
    } else if (const auto* input = std::ranges::find_if(tile.inputs, is_reusable); input != tile.inputs.end()) {
      slot = std::exchange(values_[*input].plain_slot, {});
    } else {
      slot = {scratch_.Any(bytes), bytes};
    }
    return {Frame::kScratchPointer, slot.offset, tile.shape == kFullShape ? row_bytes : 0, width};
  }

  void FreeInputs(NodeId id) {
    for (const NodeId input : tiles_[id].inputs) {
      if (input == kNoNode || !IsLastUse(input)) continue;
      scratch_.Free(std::exchange(values_[input].plain_slot, {}));
      scratch_.Free(std::exchange(values_[input].splat_slot, {}));
    }
  }

  void AllocateAccumulators() {
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) {
      const Node& node = nodes_[id];
      if (node.kind != kReduce) continue;
      const TileOperand total = values_[id].plain = AllocateTile(id);
      Instruction merge{.run = FindFold(*node.op, node.type, FoldDirection::kNone, FoldInput::kPlain),
                        .shape = tiles_[id].shape,
                        .output = total,
                        .inputs = {total}};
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
    const TileSize strides = tiling_.StridesOf(node.index, tiles_[id].shape);
    return {values_[id].stream, 0, strides.rows * unit, strides.columns * unit};
  }

  // For a function that takes any strides.
  TileOperand StridedInput(NodeId id, TileShape user) const {
    TileOperand operand = values_[id].plain;
    if (!IsBroadcastAlongColumns(tiles_[id].shape, user)) return operand;
    operand.row_stride = tiles_[id].shape == kAlongRows ? operand.column_stride : 0;
    operand.column_stride = 0;
    return operand;
  }

  TileOperand VectorInput(NodeId id, TileShape user) const {
    return IsBroadcastAlongColumns(tiles_[id].shape, user) ? values_[id].splat : values_[id].plain;
  }

  // Instructions.

  void Emit(const Instruction& instruction) { result_.segments.back().instructions.push_back(instruction); }

  void EmitSegment(const TileSchedule::List& list) {
    const bool is_first = result_.segments.empty();
    result_.segments.push_back({.is_sequential = list.is_sequential});
    const std::vector<Instruction>& instructions = result_.segments.back().instructions;
    for (const NodeId id : std::exchange(finished_sums_, {})) EmitSplat(id);
    for (const Group& group : list.groups) {
      for (const NodeId id : group) {
        for (const NodeId input : tiles_[id].inputs) {
          if (input != kNoNode) values_[input].last_user = &group;
        }
      }
    }
    for (const Group& group : list.groups) {
      if (is_first) result_.restarts.resize(tiles_[group[0]].level, instructions.size());
      EmitGroup(group);
    }
    if (is_first) result_.restarts.resize(tiling_.parallel_loops.size(), instructions.size());
  }

  void EmitGroup(const Group& group) {
    group_ = &group;
    const NodeId first = group[0];
    switch (nodes_[first].kind) {
      case kConstant:
        values_[first].plain = values_[first].splat = ConstantOperand(nodes_[first].constant);
        return;
      case kIndex:
        EmitIndex(first);
        break;
      case kLoad:
        EmitLoad(first);
        break;
      case kApply:
        tiles_[first].lane_bytes != 0 ? EmitRun(group) : EmitApply(first);
        break;
      case kReduce:
        EmitReduce(first);
        break;
      case kStore:
        if (tiles_[first].first_interleaved != kNoNode) {
          EmitInterleavedStores(first);
        } else if (tiles_[first].direct_store == kNoNode) {
          EmitStore(first);
        }
        break;
    }
    for (const NodeId id : group) {
      nodes_[id].kind == kReduce&& tiles_[id].is_sequential ? finished_sums_.push_back(id) : EmitSplat(id);
    }
    for (const NodeId id : group) FreeInputs(id);
  }

  void EmitSplat(NodeId id) {
    const TileNode& tile = tiles_[id];
    Value& value = values_[id];
    if (!tile.needs_splat || IsLastUse(id)) return;
    const int64_t bytes = tiling_.SizeOf(tile.shape).columns * kVectorBytes;
    value.splat_slot = {tile.is_pinned ? scratch_.Fresh(bytes) : scratch_.Any(bytes), bytes};
    value.splat = {Frame::kScratchPointer, value.splat_slot.offset, tile.shape == kAlongRows ? kVectorBytes : 0, 0};
    Emit({.run = FindSplat(ByteWidth(nodes_[id].type)),
          .shape = tile.shape,
          .output = value.splat,
          .inputs = {value.plain}});
  }

  void EmitIndex(NodeId id) {
    const TileOperand output = values_[id].plain = AllocateTile(id);
    Emit({.run = FindIndex(nodes_[id].type),
          .shape = tiles_[id].shape,
          .output = output,
          .inputs = {StreamOperand(id)}});
  }

  // A load is read where it lies, unless a vector loop needs it contiguous and it is not.
  void EmitLoad(NodeId id) {
    const Node& node = nodes_[id];
    const TileNode& tile = tiles_[id];
    TileOperand& plain = values_[id].plain;
    const int width = ByteWidth(node.type);
    TileOperand memory = StreamOperand(id);
    if (const NodeId offset = tile.inputs[0]; offset != kNoNode) {
      const ElementType offset_type = nodes_[node.dynamic_offset()].type;
      Instruction instruction{.shape = tile.shape, .output_type = node.type};
      instruction.inputs = {memory, StridedInput(offset, tile.shape)};
      if (tiles_[offset].shape != kScalarShape) {
        instruction.run = FindGather(width, offset_type);
        instruction.output = plain = AllocateTile(id);
        return Emit(instruction);
      }
      instruction.run = FindDisplace(offset_type);
      instruction.output.pointer = memory.pointer = result_.pointer_count++;
      Emit(instruction);
    }
    plain = memory;
    if (!tile.needs_dense || memory.column_stride == width) return;
    plain = AllocateTile(id);
    Emit({.run = FindMove(width), .shape = tile.shape, .output = plain, .inputs = {memory}});
  }

  void EmitRun(const Group& group) {
    const TileNode& first = tiles_[group[0]];
    std::vector<VectorOp> ops;
    ops.reserve(group.size());
    for (const NodeId id : group) {
      const TileNode& tile = tiles_[id];
      VectorOp& op = ops.emplace_back(AsVectorOp(kernel_, nodes_[id]));
      for (int i = 0; i < op.input_count; ++i) {
        const auto* source = std::ranges::find(group, tile.inputs[i]);
        if (source != group.end()) op.inputs[i].source = static_cast<int>(source - group.begin());
        if (source == group.end()) op.inputs[i].memory = StridedInput(tile.inputs[i], tile.shape);
      }
      op.may_overrun = tile.direct_store == kNoNode;
      if (op.may_overrun && IsLastUse(id)) continue;
      op.output = values_[id].plain = op.may_overrun ? AllocateTile(id) : StreamOperand(tile.direct_store);
    }
    Emit({.run = CompileVectorRun(ops, first.shape, tiling_.SizeOf(first.shape), first.lane_bytes, *code_)});
  }

  void EmitApply(NodeId id) {
    const Node& node = nodes_[id];
    const TileNode& tile = tiles_[id];
    Instruction instruction{.run = tile.vector_function,
                            .shape = tile.shape,
                            .may_overrun = tile.direct_store == kNoNode,
                            .input_type = nodes_[node.inputs[0]].type,
                            .output_type = node.type};
    for (size_t i = 0; i < tile.inputs.size() && tile.inputs[i] != kNoNode; ++i) {
      const NodeId input = tile.inputs[i];
      instruction.inputs[i] =
          instruction.run != nullptr ? VectorInput(input, tile.shape) : StridedInput(input, tile.shape);
    }
    if (instruction.run == nullptr) SetScalarLoop(node, instruction);
    instruction.output = instruction.may_overrun ? AllocateTile(id, true) : StreamOperand(tile.direct_store);
    values_[id].plain = instruction.output;
    Emit(instruction);
  }

  void SetScalarLoop(const Node& node, Instruction& instruction) const {
    if (KeepsBits(kernel_, node)) {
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
    const TileNode& tile = tiles_[id];
    const TileShape shape = tiling_.ShapeOf(WorkAxes(kernel_, node));
    Instruction instruction{
        .shape = shape, .output = values_[id].plain, .inputs = {VectorInput(tile.inputs[0], shape)}};
    FoldInput input = FoldInput::kPlain;
    if (const std::optional<int> weight = tile.weight_input) {
      input = FoldInput::kWeighted;
      instruction.inputs = {VectorInput(tile.inputs[1 - *weight], shape), StridedInput(tile.inputs[*weight], shape)};
    } else if (tile.inputs[1] != kNoNode) {
      input = FoldInput::kProduct;
      instruction.inputs[1] = VectorInput(tile.inputs[1], shape);
    }
    if (tile.direction == FoldDirection::kColumns && tile.shape == kAlongRows) {
      instruction.output.row_stride = ByteWidth(node.type);
    }
    instruction.run = FindFold(*node.op, node.type, tile.direction, input);
    Emit(instruction);
  }

  void EmitInterleavedStores(NodeId id) {
    const TileNode& tile = tiles_[id];
    Instruction instruction{.shape = tile.shape, .output = StreamOperand(tile.first_interleaved)};
    const int width = ByteWidth(nodes_[id].type);
    const auto count = static_cast<int>(instruction.output.column_stride / width);
    for (int i = 0; i < count; ++i) instruction.inputs[i] = values_[tile.inputs[i]].plain;
    instruction.run = FindInterleave(width, count);
    Emit(instruction);
  }

  void EmitStore(NodeId id) {
    const Node& node = nodes_[id];
    const TileNode& tile = tiles_[id];
    const bool has_offset = node.dynamic_offset() != kNoNode;
    Instruction instruction{.shape = tile.shape, .output = StreamOperand(id)};
    instruction.inputs[0] = StridedInput(tile.inputs[0], tile.shape);
    if (!has_offset && !node.op) {
      instruction.run = FindMove(ByteWidth(node.type));
      return Emit(instruction);
    }
    const Scalar zero = Scalar::FromInt(ElementType::kI32, 0);
    instruction.inputs[1] = has_offset ? StridedInput(tile.inputs[1], tile.shape) : ConstantOperand(zero);
    instruction.run = FindScatter(node.type, has_offset ? nodes_[node.dynamic_offset()].type : zero.type(), node.op);
    if (node.op) instruction.scalar_function = ErasedScalarFunction(*node.op, node.type);
    Emit(instruction);
  }

  const Kernel& kernel_;
  const Tiling& tiling_;
  const Program& program_;
  CodeMemory* const code_;
  const TileSchedule schedule_;

  // By node.
  const std::vector<Node>& nodes_;
  const std::vector<TileNode>& tiles_;
  std::vector<Value> values_;

  const Group* group_ = nullptr;       // The one being emitted.
  std::vector<NodeId> finished_sums_;  // By the sequential segment just emitted.
  absl::flat_hash_map<std::pair<int, uint64_t>, int32_t> constant_offsets_;
  ScratchAllocator scratch_;
  TileProgram result_;
};

}  // namespace

TileProgram CompileTiles(const Kernel& kernel, const Tiling& tiling, const Program& program, CodeMemory* code) {
  return TileCompiler(kernel, tiling, program, code).Compile();
}

}  // namespace berth::cpu
