#include "backends/cpu/tiles/tiling.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "backends/cpu/task.h"
#include "base/math.h"

namespace berth::cpu {
namespace {

using enum OpKind;

// Intermediate tiles get this much of the first-level cache, and operands stream through the rest.
constexpr int64_t kScratchBudget = 16 << 10;
constexpr int64_t kMinTileElements = 512;
constexpr int64_t kMaxTileElements = 1 << 16;
constexpr int64_t kMaxColumns = 4096;
constexpr int64_t kMaxRows = 256;
// Tiles this narrow suit transposed operands, and have rows enough to share a strided load between them.
constexpr int64_t kNarrowColumns = 64;
// Tile widths are multiples of this, so that no tile but the last ends inside a vector.
constexpr int64_t kColumnUnit = 16;
// Fusion inlines values that do not move along an axis this short, counting on them to be hoisted out of it.
constexpr int64_t kShortAxis = 4;
constexpr int64_t kMaxPieces = 16;
// A tile that overflows the cache is taken only if it looks this many times quicker.
constexpr int64_t kOverflowPenalty = 2;

// Rough costs, in cycles.
constexpr double kCallCost = 15;
constexpr double kRowCost = 2;
constexpr double kLaneSumCost = 2;

double CostPerVector(const Node& node) {
  if (node.kind != NodeKind::kApply) return 1;
  switch (*node.op) {
    case kCbrt:
    case kPower:
      return 100;
    case kAtan2:
    case kRemainder:
    case kTan:
    case kCosine:
    case kErf:
    case kExponential:
    case kExponentialMinusOne:
    case kLog:
    case kLogPlusOne:
    case kLogistic:
    case kRsqrt:
    case kSine:
    case kSqrt:
    case kTanh:
      return 12;
    case kDivide:
      return IsFloat(node.type) ? 5 : 20;
    default:
      return 1;
  }
}

class TilingChooser {
 public:
  explicit TilingChooser(const Kernel& kernel) : kernel_(kernel) {
    const std::vector<int> phases = PhasesOf(kernel);
    for (size_t id = 0; id < kernel.nodes.size(); ++id) {
      const Node& node = kernel.nodes[id];
      revisits_ = revisits_ || (phases[id] > 0 && (WorkAxes(kernel, node) & kernel.sequential_axes) != 0);
      if (node.kind == NodeKind::kLoad || node.kind == NodeKind::kStore) accesses_.push_back(&node);
      if (node.kind != NodeKind::kConstant && node.kind != NodeKind::kLoad && node.kind != NodeKind::kStore)
        AddWork(node);
    }
    OrderAxes();
    const int64_t live_bytes = LiveBytesPerPoint();
    tile_elements_ = live_bytes == 0 ? kMaxTileElements : std::max(kScratchBudget / live_bytes, kMinTileElements);
  }

  Tiling Choose() const {
    const int count = kernel_.axis_count();
    if (count <= 1) return ForThreads(Candidate(Tiling::kNoAxis, count - 1, kMaxColumns));
    std::optional<Tiling> best;
    for (int columns = count - 1; columns >= 0; --columns) {
      for (int rows = count - 1; rows >= 0; --rows) {
        if (rows == columns) continue;
        for (const int64_t most_columns : {kMaxColumns, kNarrowColumns}) {
          Tiling candidate = Candidate(rows, columns, most_columns);
          if (!best || candidate.cycles < best->cycles) best = std::move(candidate);
          if (kernel_.extents[columns] <= kNarrowColumns) break;
        }
        std::optional<Tiling> whole = WholeSums(rows, columns);
        if (whole && whole->cycles * kOverflowPenalty < best->cycles) best = std::move(whole);
      }
    }
    return ForThreads(*best);
  }

 private:
  // The nodes that compute along one set of axes.
  struct Work {
    AxisSet axes;
    int calls = 0;
    int reductions = 0;
    double vector_cost = 0;  // For 16 elements.
  };

  bool IsSequential(int axis) const { return axis != Tiling::kNoAxis && HasAxis(kernel_.sequential_axes, axis); }

  void AddWork(const Node& node) {
    const AxisSet axes = WorkAxes(kernel_, node);
    auto work = std::ranges::find(work_, axes, &Work::axes);
    if (work == work_.end()) work = work_.insert(work, {axes});
    ++work->calls;
    work->reductions += node.kind == NodeKind::kReduce ? 1 : 0;
    work->vector_cost += CostPerVector(node) * (ByteWidth(node.type) == 8 ? 2 : 1);
  }

  void OrderAxes() {
    const auto depth = [&](int axis) {
      const auto skips_axis = [&](const Work& work) { return work.axes != 0 && !HasAxis(work.axes, axis); };
      if (IsSequential(axis)) return 2;
      const auto is_reread = [&](const Node* access) { return access->axes != 0 && !HasAxis(access->axes, axis); };
      const bool has_reuse = std::ranges::any_of(work_, skips_axis) || std::ranges::any_of(accesses_, is_reread);
      return kernel_.extents[axis] <= kShortAxis && has_reuse ? 1 : 0;
    };
    for (int axis = 0; axis < kernel_.axis_count(); ++axis) axis_order_.push_back(axis);
    std::ranges::stable_sort(axis_order_, {}, depth);
  }

  // The most bytes for each point that are in scratch memory at one time.
  int64_t LiveBytesPerPoint() const {
    const std::vector<Node>& nodes = kernel_.nodes;
    std::vector<NodeId> last_users(nodes.size(), kNoNode);
    for (NodeId id = 0; id < std::ssize(nodes); ++id) {
      for (const NodeId input : nodes[id].inputs) {
        if (input != kNoNode) last_users[input] = id;
      }
    }
    const int64_t points = Product(kernel_.extents);
    std::vector<int64_t> freed_at(nodes.size());
    int64_t live = 0;
    int64_t peak = 0;
    for (NodeId id = 0; id < std::ssize(nodes); ++id) {
      const Node& node = nodes[id];
      live -= freed_at[id];
      const bool is_read_in_place = node.kind == NodeKind::kLoad && node.dynamic_offset() == kNoNode &&
                                    std::ranges::count(node.index.strides, 1) != 0;
      if (last_users[id] == kNoNode || is_read_in_place || kernel_.PointCount(node.axes) * kShortAxis < points)
        continue;
      live += ByteWidth(node.type);
      freed_at[last_users[id]] += ByteWidth(node.type);
      peak = std::max(peak, live);
    }
    return peak;
  }

  // The size of the parts when `extent` is cut evenly into parts of at most `most`.
  static int64_t EvenStep(int64_t extent, int64_t most, int64_t unit) {
    return std::min(extent, RoundUp(CeilDiv(extent, CeilDiv(extent, std::max<int64_t>(most, 1))), unit));
  }

  Tiling Candidate(int row_axis, int column_axis, int64_t most_columns) const {
    Tiling tiling{.row_axis = row_axis, .column_axis = column_axis};
    if (column_axis != Tiling::kNoAxis) {
      // A row that is gone over twice stays whole, so that nothing in it is computed twice.
      const int64_t extent = kernel_.extents[column_axis];
      const bool stays_whole = revisits_ && IsSequential(column_axis);
      tiling.tile.columns =
          stays_whole ? extent : EvenStep(extent, std::min(most_columns, tile_elements_), kColumnUnit);
    }
    if (row_axis != Tiling::kNoAxis) {
      const int64_t most_rows = std::min(tile_elements_ / RoundUp(tiling.tile.columns, kColumnUnit), kMaxRows);
      const int64_t unit = most_rows >= 2 * kColumnUnit ? kColumnUnit : most_rows >= 8 ? 4 : 1;
      tiling.tile.rows = EvenStep(kernel_.extents[row_axis], most_rows, unit);
    }
    return Costed(std::move(tiling));
  }

  // A few whole sums in one tile, even if that overflows the first-level cache. What they share with the other sums is
  // then gathered once for all, and what they share with each other is computed once.
  std::optional<Tiling> WholeSums(int row_axis, int column_axis) const {
    const TileSize tile{kernel_.extents[row_axis], kernel_.extents[column_axis]};
    const bool are_sums = kernel_.sequential_axes == AxisBit(column_axis) && kernel_.Has(NodeKind::kReduce);
    if (!are_sums || tile.rows > kShortAxis || tile.columns > kMaxColumns) return std::nullopt;
    return Costed({.row_axis = row_axis, .column_axis = column_axis, .tile = tile});
  }

  Tiling Costed(Tiling tiling) const {
    FindLoops(tiling);
    tiling.cycles = static_cast<int64_t>(std::min(Cost(tiling), 0x1p60));
    return tiling;
  }

  void FindLoops(Tiling& tiling) const {
    tiling.parallel_loops.clear();
    tiling.sequential_loops.clear();
    for (const int axis : axis_order_) {
      int64_t step = 1;
      if (axis == tiling.row_axis) step = tiling.tile.rows;
      if (axis == tiling.column_axis) step = tiling.tile.columns;
      const int64_t count = CeilDiv(kernel_.extents[axis], step);
      if (count > 1)
        (IsSequential(axis) ? tiling.sequential_loops : tiling.parallel_loops).push_back({axis, step, count});
    }
  }

  // How often an instruction runs, given that it is hoisted out of the inner loops that it does not depend on.
  static double Runs(const Tiling& tiling, AxisSet axes) {
    int64_t runs = 1;
    int64_t iterations = 1;
    for (const Tiling::Loop& loop : tiling.parallel_loops) {
      iterations *= loop.count;
      if (HasAxis(axes, loop.axis)) runs = iterations;
    }
    const auto moves_it = [&](const Tiling::Loop& loop) { return HasAxis(axes, loop.axis); };
    if (std::ranges::any_of(tiling.sequential_loops, moves_it))
      runs = iterations * IterationCount(tiling.sequential_loops);
    return static_cast<double>(runs);
  }

  double AccessCost(const Tiling& tiling, const Node& node) const {
    const TileShape shape = tiling.ShapeOf(node.axes);
    const auto [rows, columns] = tiling.SizeOf(shape);
    const auto [row_stride, column_stride] = tiling.StridesOf(node.index, shape);
    const int64_t width = ByteWidth(node.type);
    const auto elements = static_cast<double>(rows * columns);
    const double lines = elements * static_cast<double>(width) / kVectorBytes;
    if (node.dynamic_offset() != kNoNode) {
      const TileShape offsets = tiling.ShapeOf(kernel_.nodes[node.dynamic_offset()].axes);
      const bool moves_rows =
          column_stride == 1 && (offsets == kScalarShape || (shape == kFullShape && offsets == kAlongRows));
      return kCallCost + (moves_rows ? 4 * kRowCost * static_cast<double>(rows) + 2 * lines : 2 * elements);
    }
    if (shape == kScalarShape) return kRowCost;
    if (column_stride == 1) {
      // Short rows with gaps between them waste parts of cache lines, and prefetchers do not follow them.
      const bool has_gaps = rows > 1 && std::abs(row_stride) > columns;
      return lines + (has_gaps ? 2 * kRowCost * static_cast<double>(rows) : 0);
    }
    if (std::abs(column_stride) <= kShortAxis && columns >= kNarrowColumns) return kCallCost + elements / 4;
    const bool spans_lines = std::abs(column_stride) * width >= kVectorBytes;
    if (row_stride == 1 && rows >= 4) {
      return kCallCost + elements / 3 + (spans_lines ? 2 * kRowCost * static_cast<double>(columns) : 0);
    }
    return kCallCost + elements * (spans_lines ? 3 : 1);
  }

  double Cost(const Tiling& tiling) const {
    double cost = 0;
    for (const Work& work : work_) {
      const TileShape shape = tiling.ShapeOf(work.axes);
      const auto [rows, columns] = tiling.SizeOf(shape);
      const bool sums_each_row = IsSequential(tiling.column_axis) && !IsSequential(tiling.row_axis);
      const double row_cost = work.calls * kRowCost + (sums_each_row ? work.reductions * kLaneSumCost : 0) +
                              static_cast<double>(CeilDiv(columns, kColumnUnit)) * work.vector_cost;
      cost += Runs(tiling, work.axes) * (work.calls * kCallCost + static_cast<double>(rows) * row_cost);
    }
    for (const Node* access : accesses_) cost += Runs(tiling, access->axes) * AccessCost(tiling, *access);
    return cost + kCallCost * Runs(tiling, ~AxisSet{0});
  }

  // Halves the tile along a parallel or a sequential axis, if it can without making the rows short.
  bool Halve(Tiling& tiling, bool sequential, bool may_cut_rows) const {
    if (tiling.row_axis != Tiling::kNoAxis && IsSequential(tiling.row_axis) == sequential && tiling.tile.rows > 1) {
      tiling.tile.rows = CeilDiv(tiling.tile.rows, 2);
    } else if (may_cut_rows && IsSequential(tiling.column_axis) == sequential &&
               tiling.tile.columns >= 2 * kNarrowColumns) {
      tiling.tile.columns = RoundUp(CeilDiv(tiling.tile.columns, 2), kColumnUnit);
    } else {
      return false;
    }
    FindLoops(tiling);
    return true;
  }

  // Makes as many independent pieces as the work pays for.
  Tiling ForThreads(Tiling tiling) const {
    const auto wanted =
        static_cast<int64_t>(std::bit_floor<uint64_t>(std::min(tiling.cycles / kCyclesPerPiece, kMaxPieces)));
    const bool may_split_sums = kernel_.Has(NodeKind::kReduce) && !revisits_;
    while (IterationCount(tiling.parallel_loops) < wanted && Halve(tiling, false, !may_split_sums)) {
    }
    const int64_t parts = may_split_sums ? wanted / IterationCount(tiling.parallel_loops) : 1;
    if (parts <= 1) return tiling;
    while (IterationCount(tiling.sequential_loops) < parts && Halve(tiling, true, true)) {
    }
    tiling.reduction_parts = std::min(parts, IterationCount(tiling.sequential_loops));
    return tiling;
  }

  const Kernel& kernel_;
  absl::InlinedVector<Work, 4> work_;
  absl::InlinedVector<const Node*, 8> accesses_;
  absl::InlinedVector<int, 6> axis_order_;
  bool revisits_ = false;  // Whether it goes along the sequential axes again after a reduction.
  int64_t tile_elements_ = 0;
};

}  // namespace

TileShape Tiling::ShapeOf(AxisSet axes) const {
  const bool along_columns = column_axis != kNoAxis && HasAxis(axes, column_axis);
  const bool along_rows = row_axis != kNoAxis && HasAxis(axes, row_axis);
  return static_cast<TileShape>((along_columns ? kAlongColumns : 0) | (along_rows ? kAlongRows : 0));
}

TileSize Tiling::SizeOf(TileShape shape) const { return TileSizes(tile)[shape]; }

TileSize Tiling::StridesOf(const AffineIndex& index, TileShape shape) const {
  if (shape == kScalarShape) return {0, 1};
  if (shape == kAlongRows) return {0, index.strides[row_axis]};
  return {shape == kFullShape ? index.strides[row_axis] : 0, index.strides[column_axis]};
}

Tiling ChooseTiling(const Kernel& kernel) { return TilingChooser(kernel).Choose(); }

int64_t IterationCount(const Tiling::Loops& loops) {
  int64_t count = 1;
  for (const Tiling::Loop& loop : loops) count *= loop.count;
  return count;
}

std::vector<int> PhasesOf(const Kernel& kernel) {
  std::vector<int> phases(kernel.nodes.size());
  for (size_t id = 0; id < phases.size(); ++id) {
    for (const NodeId input : kernel.nodes[id].inputs) {
      if (input == kNoNode) continue;
      phases[id] = std::max(phases[id], phases[input] + (kernel.nodes[input].kind == NodeKind::kReduce ? 1 : 0));
    }
  }
  return phases;
}

}  // namespace berth::cpu
