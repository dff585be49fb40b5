#include "backends/cpu/tiles/tile_schedule.h"

#include <algorithm>
#include <tuple>

#include "compile/core/scalar_ops.h"

namespace berth::cpu {
namespace {

using enum NodeKind;

// Keeps a generated loop inside the cache of decoded instructions.
constexpr size_t kMaxRunLength = 200;

class Scheduler {
 public:
  Scheduler(const Kernel& kernel, const Tiling& tiling, const Program& program, bool generates_code)
      : kernel_(kernel),
        tiling_(tiling),
        program_(program),
        generates_code_(generates_code),
        nodes_(kernel.nodes.size()),
        sources_(nodes_.size()),
        phases_(tiling.sequential_loops.empty() ? std::vector<int>(nodes_.size()) : PhasesOf(kernel)),
        positions_(nodes_.size()),
        last_uses_(nodes_.size()) {
    for (const Node& node : kernel.nodes) {
      if (node.kind == kStore) stored_places_.push_back(PlaceOf(node));
    }
  }

  TileSchedule Schedule() && {
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) Survey(id);
    JoinInterleavedStores();
    for (int phase = 0; phase <= std::ranges::max(phases_); ++phase) AddLists(phase);
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) FindDirectStore(id);
    return {std::move(nodes_), std::move(lists_)};
  }

 private:
  const Place& PlaceOf(const Node& node) const { return program_.buffers[node.buffer].place; }
  bool IsSequential(int axis) const { return axis != Tiling::kNoAxis && HasAxis(kernel_.sequential_axes, axis); }
  bool IsOverwritten(const Node& node) const {
    return node.kind == kLoad && std::ranges::count(stored_places_, PlaceOf(node)) != 0;
  }

  void Survey(NodeId id) {
    const Node& node = kernel_.nodes[id];
    TileNode& tile = nodes_[id];
    // Renaming a load would put off reading it, perhaps until after it has been overwritten.
    const bool is_rename =
        node.kind == kApply && KeepsBits(kernel_, node) && !IsOverwritten(kernel_.nodes[node.inputs[0]]);
    sources_[id] = is_rename ? sources_[node.inputs[0]] : id;
    if (is_rename) return;

    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != kNoNode) tile.inputs[i] = sources_[node.inputs[i]];
    }
    tile.shape = tiling_.ShapeOf(node.axes);
    for (size_t i = 0; i < tiling_.parallel_loops.size(); ++i) {
      if (HasAxis(node.axes, tiling_.parallel_loops[i].axis)) tile.level = static_cast<int>(i) + 1;
    }
    for (const Tiling::Loop& loop : tiling_.sequential_loops) {
      tile.is_sequential = tile.is_sequential || HasAxis(WorkAxes(kernel_, node), loop.axis);
    }
    if (node.kind == kApply && !KeepsBits(kernel_, node)) ChooseElementwiseLoop(node, tile);
    if (node.kind == kReduce) ChooseFold(node, tile);
    for (int i = 0; i < std::ssize(tile.inputs); ++i) {
      if (tile.inputs[i] != kNoNode) NoteUse(id, i);
    }
  }

  void ChooseElementwiseLoop(const Node& node, TileNode& tile) const {
    const VectorOp op = AsVectorOp(kernel_, node);
    const ElementType operand_type = op.inputs[op.input_count - 1].type;
    if (generates_code_ && FitsVectorRun(op)) {
      // Logic on bools takes the lanes of whatever made them.
      const bool is_logic = operand_type == ElementType::kBool && node.type == ElementType::kBool;
      const int inherited = is_logic ? nodes_[tile.inputs[0]].lane_bytes : 0;
      tile.lane_bytes = std::max({ByteWidth(operand_type), ByteWidth(node.type), inherited, 4});
    } else if (node.op == OpKind::kConvert) {
      tile.vector_function = FindVectorConvert(operand_type, node.type);
    } else {
      tile.vector_function = FindVectorOp(*node.op, operand_type);
      if (tile.vector_function == nullptr) tile.vector_function = FindVectorMath(*node.op, operand_type);
    }
  }

  void ChooseFold(const Node& node, TileNode& tile) const {
    const TileShape work = tiling_.ShapeOf(WorkAxes(kernel_, node));
    if (IsSequential(work == kAlongRows ? tiling_.row_axis : tiling_.column_axis)) {
      tile.direction = FoldDirection::kColumns;
    } else if (work == kFullShape && IsSequential(tiling_.row_axis)) {
      tile.direction = FoldDirection::kRows;
      for (int i = 0; i < 2 && tile.inputs[1] != kNoNode; ++i) {
        if ((nodes_[tile.inputs[i]].shape & kAlongColumns) == 0) tile.weight_input = i;
      }
    }
  }

  void NoteUse(NodeId id, int position) {
    const Node& node = kernel_.nodes[id];
    const TileNode& user = nodes_[id];
    const NodeId input_id = user.inputs[position];
    TileNode& input = nodes_[input_id];
    const bool is_apart = user.is_sequential || phases_[id] != phases_[input_id] || user.level != input.level;
    input.is_pinned = input.is_pinned || kernel_.nodes[input_id].kind == kReduce || (!input.is_sequential && is_apart);

    const bool takes_splats = node.kind == kReduce ? user.weight_input != position : user.vector_function != nullptr;
    if (IsBroadcastAlongColumns(input.shape, tiling_.ShapeOf(WorkAxes(kernel_, node)))) {
      input.needs_splat = input.needs_splat || takes_splats;
    } else {
      input.needs_dense = input.needs_dense || takes_splats || user.lane_bytes != 0;
    }
  }

  // The distance between the columns of a store that writes a whole tile of values with small gaps between them.
  std::optional<int64_t> GapsOf(NodeId id) const {
    const Node& node = kernel_.nodes[id];
    if (node.kind != kStore || node.op || node.dynamic_offset() != kNoNode) return std::nullopt;
    const int64_t stride = tiling_.StridesOf(node.index, nodes_[id].shape).columns;
    const NodeId value = nodes_[id].inputs[0];
    // Joining puts off reading the value, perhaps until after it has been overwritten.
    const bool can_wait = nodes_[value].shape == nodes_[id].shape && !IsOverwritten(kernel_.nodes[value]);
    return stride > 1 && stride <= kMaxInterleaved && can_wait ? std::optional(stride) : std::nullopt;
  }

  // Such as the two parts of a complex number, or the three of a point.
  void JoinInterleavedStores() {
    std::vector<NodeId> stores;
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) {
      if (GapsOf(id)) stores.push_back(id);
    }
    std::ranges::sort(stores, {},
                      [&](NodeId id) { return std::pair(kernel_.nodes[id].buffer, kernel_.nodes[id].index.offset); });
    for (std::span<const NodeId> rest = stores; !rest.empty();) {
      const int64_t count = GapsOf(rest[0]).value_or(1);
      const bool joins = count <= std::ssize(rest) && AreInterleaved(rest.first(count));
      if (joins) Join(rest.first(count));
      rest = rest.subspan(joins ? count : 1);
    }
  }

  bool AreInterleaved(std::span<const NodeId> stores) const {
    const Node& first = kernel_.nodes[stores[0]];
    AffineIndex expected = first.index;
    for (const NodeId id : stores) {
      const Node& node = kernel_.nodes[id];
      const bool runs_with_first = node.axes == first.axes && phases_[id] == phases_[stores[0]];
      if (node.buffer != first.buffer || node.index != expected || !runs_with_first) return false;
      ++expected.offset;
    }
    return true;
  }

  void Join(std::span<const NodeId> stores) {
    const NodeId last = std::ranges::max(stores);
    TileNode joined = nodes_[last];
    joined.first_interleaved = stores[0];
    for (size_t i = 0; i < stores.size(); ++i) {
      joined.inputs[i] = nodes_[stores[i]].inputs[0];
      nodes_[joined.inputs[i]].needs_dense = true;
      sources_[stores[i]] = last;
    }
    nodes_[last] = joined;
  }

  void AddLists(int phase) {
    std::vector<NodeId> outer;
    std::vector<NodeId> inner;
    std::vector<bool> is_needed(nodes_.size());
    for (auto id = static_cast<NodeId>(nodes_.size()); id-- > 0;) {
      const NodeKind kind = kernel_.nodes[id].kind;
      if (sources_[id] != id) continue;
      if (!nodes_[id].is_sequential) {
        if (phases_[id] == phase) outer.push_back(id);
      } else if (kind == kReduce || kind == kStore ? phases_[id] == phase : is_needed[id]) {
        inner.push_back(id);
        for (const NodeId input : nodes_[id].inputs) {
          if (input != kNoNode) is_needed[input] = true;
        }
      }
    }
    lists_.push_back({Grouped(Ordered(std::move(outer), phase == 0)), false});
    if (!inner.empty()) lists_.push_back({Grouped(Ordered(std::move(inner), false)), true});
  }

  bool CanShareLoop(NodeId a, NodeId b) const {
    const auto traits = [&](NodeId id) { return std::tie(nodes_[id].lane_bytes, nodes_[id].shape, nodes_[id].level); };
    return nodes_[a].lane_bytes != 0 && traits(a) == traits(b);
  }

  // Takes the nodes last first. To make generated loops long, each node goes as late as it can: its distance is the
  // number of loops that must come between it and the end.
  std::vector<NodeId> Ordered(std::vector<NodeId> ids, bool by_level) const {
    std::vector<int> distances(nodes_.size());
    for (const NodeId id : ids) {
      for (const NodeId input : nodes_[id].inputs) {
        if (input == kNoNode || !generates_code_) continue;
        distances[input] = std::max(distances[input], distances[id] + (CanShareLoop(id, input) ? 0 : 1));
      }
    }
    std::ranges::sort(ids, {}, [&](NodeId id) {
      const TileNode& tile = nodes_[id];
      const int loop = tile.lane_bytes == 0 ? 0 : (tile.level * 16 + tile.lane_bytes) * 4 + tile.shape;
      return std::tuple(by_level ? tile.level : 0, -distances[id], loop, id);
    });
    return ids;
  }

  std::vector<TileSchedule::Group> Grouped(const std::vector<NodeId>& ids) {
    for (int position = 0; position < std::ssize(ids); ++position) {
      positions_[ids[position]] = last_uses_[ids[position]] = position;
      for (const NodeId input : nodes_[ids[position]].inputs) {
        if (input != kNoNode) last_uses_[input] = position;
      }
    }
    std::vector<TileSchedule::Group> groups;
    for (const NodeId id : ids) {
      if (groups.empty() || !HasRoom(groups.back(), id)) groups.emplace_back();
      groups.back().push_back(id);
    }
    return groups;
  }

  bool HasRoom(const TileSchedule::Group& group, NodeId id) const {
    if (!CanShareLoop(group.back(), id) || group.size() == kMaxRunLength) return false;
    const auto is_live = [&](NodeId earlier) { return last_uses_[earlier] >= positions_[id]; };
    return std::ranges::count_if(group, is_live) < VectorRunRegisters();
  }

  void FindDirectStore(NodeId id) {
    const Node& store = kernel_.nodes[id];
    if (store.kind != kStore || store.op || store.dynamic_offset() != kNoNode) return;
    const NodeId source = nodes_[id].inputs[0];
    const Node& node = kernel_.nodes[source];
    TileNode& stored = nodes_[source];
    const bool is_scatter = kernel_.sequential_axes != 0 && !kernel_.Has(kReduce);
    if (node.kind != kApply || node.axes != store.axes || stored.direct_store != kNoNode || is_scatter) return;
    if (tiling_.StridesOf(store.index, stored.shape).columns != 1) return;
    if (stored.lane_bytes != 0 && !IsWide(node.type)) return;
    // Only a kernel with one list works in place.
    for (NodeId other = 0; other < std::ssize(nodes_); ++other) {
      const bool is_read_later = kernel_.nodes[other].kind == kLoad && last_uses_[other] > positions_[source];
      if (is_read_later && PlaceOf(kernel_.nodes[other]) == PlaceOf(store)) return;
    }
    stored.direct_store = nodes_[id].direct_store = id;
  }

  const Kernel& kernel_;
  const Tiling& tiling_;
  const Program& program_;
  const bool generates_code_;
  absl::InlinedVector<Place, 4> stored_places_;

  // By node.
  std::vector<TileNode> nodes_;
  std::vector<NodeId> sources_;  // Itself, unless it only renames the bits of another node.
  const std::vector<int> phases_;
  std::vector<int> positions_;  // These two are positions in the latest list.
  std::vector<int> last_uses_;

  std::vector<TileSchedule::List> lists_;
};

}  // namespace

TileSchedule ScheduleTiles(const Kernel& kernel, const Tiling& tiling, const Program& program, bool generates_code) {
  return Scheduler(kernel, tiling, program, generates_code).Schedule();
}

bool KeepsBits(const Kernel& kernel, const Node& node) {
  if (node.op != OpKind::kConvert) return node.op == OpKind::kBitcastConvert;
  const ElementType from = kernel.nodes[node.inputs[0]].type;
  return IsInteger(from) && IsInteger(node.type) && BitWidth(from) == BitWidth(node.type);
}

VectorOp AsVectorOp(const Kernel& kernel, const Node& node) {
  VectorOp op{*node.op, node.type};
  for (const NodeId id : node.inputs) {
    if (id == kNoNode) break;
    const Node& input = kernel.nodes[id];
    op.inputs[op.input_count].type = input.type;
    if (input.kind == kConstant) op.inputs[op.input_count].constant = input.constant;
    ++op.input_count;
  }
  return op;
}

}  // namespace berth::cpu
