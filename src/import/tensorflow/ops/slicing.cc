// Slices, and the diagonals and bands of matrices.
#include <bit>

#include "base/math.h"
#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

// What a slice takes along one axis.
struct Run {
  int64_t start = 0;
  int64_t count = 0;
  int64_t step = 1;
  std::optional<Tensor> computed_start;  // In place of `start`.

  // The lowest position that it takes, and how far it reaches from there.
  int64_t Low() const { return step > 0 || count == 0 ? start : start + (count - 1) * step; }
  int64_t Span() const { return count == 0 ? 0 : (count - 1) * std::abs(step) + 1; }
};

// Python's subscripts: one run for each axis of the operand, and the shape with axes added and dropped.
class StridedSlice {
 public:
  // The starts, ends and steps are the three inputs from `first` on.
  StridedSlice(const Call& call, size_t first, const Dims& operand)
      : call_(call), starts_(call[first]), ends_(call[first + 1]), steps_(KnownInts(call[first + 2])) {
    if (steps_.size() > 32) throw InvalidArgument("a slice has {} subscripts", steps_.size());
    const uint64_t ellipsis = call.node.Int("ellipsis_mask", 0);
    const uint64_t new_axes = call.node.Int("new_axis_mask", 0) & ~ellipsis;
    const uint64_t single = call.node.Int("shrink_axis_mask", 0);
    const uint64_t all = (uint64_t{1} << steps_.size()) - 1;
    const int64_t skipped = std::ssize(operand) - std::popcount(all & ~new_axes & ~ellipsis);
    if (skipped < 0 || std::popcount(ellipsis) > 1) {
      throw InvalidArgument("the subscripts do not fit the shape {}", ToString(operand));
    }
    for (int64_t i = 0; i < std::ssize(steps_); ++i) {
      if (Has(ellipsis, i)) {
        for (int64_t n = 0; n < skipped; ++n) AddRun({.count = operand[runs.size()]});
      } else if (Has(new_axes, i)) {
        dims.push_back(1);
      } else if (Has(single, i)) {
        runs.push_back(Single(i, operand[runs.size()]));
      } else {
        AddRun(Span(i, operand[runs.size()]));
      }
    }
    while (runs.size() < operand.size()) AddRun({.count = operand[runs.size()]});
  }

  Dims Counts() const {
    Dims counts;
    for (const Run& run : runs) counts.push_back(run.count);
    return counts;
  }

  std::vector<Run> runs;
  Dims dims;

 private:
  static bool Has(uint64_t mask, int64_t bit) { return ((mask >> bit) & 1) != 0; }

  void AddRun(const Run& run) {
    runs.push_back(run);
    dims.push_back(run.count);
  }

  Run Single(int64_t i, int64_t size) const {
    const Tensor given = At(starts_, 0, i);
    if (IsConstant(given)) {
      const int64_t index = KnownInt(given);
      if (index < -size || index >= size) throw InvalidArgument("there is no index {} among {}", index, size);
      return {.start = index < 0 ? index + size : index, .count = 1};
    }
    const Tensor index = Convert(Select(given < 0, given + size, given), kI64);
    call_.CheckIndices(index, size);
    return {.count = 1, .computed_start = index};
  }

  Run Span(int64_t i, int64_t size) const {
    if (steps_[i] == 0) throw InvalidArgument("a slice has a step of zero");
    const int64_t step = std::clamp(steps_[i], -size - 1, size + 1);
    // Going down, a slice runs from the last element at most, to just before the first.
    const int64_t lowest = step > 0 ? 0 : -1;
    const int64_t highest = step > 0 ? size : size - 1;
    const auto bound = [&](Tensor bounds, std::string_view mask, int64_t whole) {
      if (Has(call_.node.Int(mask, 0), i)) return whole;
      const int64_t given = KnownInt(At(bounds, 0, i));
      return std::clamp(given < 0 ? given + size : given, lowest, highest);
    };
    const int64_t start = bound(starts_, "begin_mask", step > 0 ? lowest : highest);
    const int64_t end = bound(ends_, "end_mask", step > 0 ? highest : lowest);
    const int64_t count = CeilDiv(std::max<int64_t>(step > 0 ? end - start : start - end, 0), std::abs(step));
    return {.start = count == 0 ? 0 : start, .count = count, .step = step};
  }

  const Call& call_;
  Tensor starts_;
  Tensor ends_;
  Dims steps_;
};

Tensor TakeRuns(Tensor x, const std::vector<Run>& runs) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Run& run = runs[axis];
    x = run.computed_start ? DynamicSlice(x, axis, *run.computed_start, run.count)
                           : Slice(x, axis, run.start, run.count, run.step);
  }
  return x;
}

Tensor StridedSliceOp(const Call& call) {
  const StridedSlice slice(call, 1, call[0].dims());
  return Reshape(TakeRuns(call[0], slice.runs), slice.dims);
}

Tensor StridedSliceGradient(const Call& call) {
  const Tensor zeros = Full(call.emitter, Type(call[4].element(), KnownShape(call[0])), 0);
  return UpdateStridedSlice(call, 1, zeros, call[4]);
}

Tensor SliceOp(const Call& call) {
  const Tensor x = call[0];
  const Dims sizes = KnownInts(RequireDims(call[2], {x.rank()}));
  std::vector<Run> runs;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Tensor start = At(RequireDims(call[1], {x.rank()}), 0, axis);
    if (IsConstant(start) || sizes[axis] < 0) {
      runs.push_back(
          {.start = KnownInt(start), .count = sizes[axis] == -1 ? x.dim(axis) - KnownInt(start) : sizes[axis]});
    } else {
      call.CheckIndices(start, x.dim(axis) - sizes[axis] + 1);
      runs.push_back({.count = sizes[axis], .computed_start = start});
    }
  }
  return TakeRuns(x, runs);
}

// How far each element of a matrix lies to the right of the diagonal.
Tensor DiagonalOffsets(Emitter& emitter, int64_t rows, int64_t columns) {
  const Type type(kI64, {rows, columns});
  return Iota(emitter, type, 1) - Iota(emitter, type, 0);
}

Tensor BandPart(const Call& call) {
  const Tensor x = call[0];
  const Tensor offsets = Convert(DiagonalOffsets(call.emitter, x.dim(-2), x.dim(-1)), call[1].element());
  return Select(((call[1] < 0) | (-offsets <= call[1])) & ((call[2] < 0) | (offsets <= call[2])), x, 0);
}

// The one diagonal that an input names; the main one in an op's first version.
int64_t DiagonalOf(const Call& call, size_t input) {
  if (input >= call.size()) return 0;
  const Dims range = KnownInts(call[input]);
  if (range.at(0) != range.back()) throw UnsupportedForm("a band of several diagonals");
  return range[0];
}

int64_t DiagonalLength(Tensor matrices, int64_t offset) {
  return std::min(matrices.dim(-2) + std::min<int64_t>(offset, 0), matrices.dim(-1) - std::max<int64_t>(offset, 0));
}

Tensor SetDiagonal(Tensor matrices, Tensor diagonal, int64_t offset) {
  if (diagonal.dim(-1) != DiagonalLength(matrices, offset)) {
    throw InvalidArgument("{} is not diagonal {} of {}", diagonal.type(), offset, matrices.type());
  }
  const int64_t before = std::max<int64_t>(offset, 0);
  const Tensor by_column = PadAxis(diagonal, 0, -1, before, matrices.dim(-1) - before - diagonal.dim(-1));
  const Tensor is_on = Equal(DiagonalOffsets(matrices.emitter(), matrices.dim(-2), matrices.dim(-1)), offset);
  return Select(is_on, ExpandDims(by_column, -2), matrices);
}

Tensor MatrixDiagonal(const Call& call) {
  const Tensor diagonal = call[0];
  const int64_t offset = DiagonalOf(call, 1);
  const bool has_options = call.size() > 1;
  int64_t rows = has_options ? KnownInt(call[2]) : -1;
  int64_t columns = has_options ? KnownInt(call[3]) : -1;
  if (rows == -1 && columns == -1) rows = columns = diagonal.dim(-1) + std::abs(offset);
  if (rows == -1) rows = diagonal.dim(-1) - std::min<int64_t>(offset, 0);
  if (columns == -1) columns = diagonal.dim(-1) + std::max<int64_t>(offset, 0);
  const Dims dims = Concatenated(Picked(diagonal.dims(), Sequence(Axis(-1, diagonal.rank()))), {rows, columns});
  const Tensor fill = has_options ? call[4] : Full(call.emitter, Type(diagonal.element(), {}), 0);
  return SetDiagonal(BroadcastTo(fill, dims), diagonal, offset);
}

Tensor Diagonal(const Call& call) {
  const Tensor flat = Flatten(call[0]);
  const Tensor zeros = Full(call.emitter, Type(flat.element(), {flat.count(), flat.count()}), 0);
  return Reshape(SetDiagonal(zeros, flat, 0), Concatenated(call[0].dims(), call[0].dims()));
}

Tensor DiagonalPart(const Call& call) {
  const Dims dims = Picked(call[0].dims(), Sequence(call[0].rank() / 2));
  return Reshape(GetDiagonal(Reshape(call[0], {Product(dims), Product(dims)}), 0), dims);
}

// clang-format off
constexpr OpRow kOps[] = {
    {"Diag",                                 Diagonal},
    {"DiagPart",                             DiagonalPart},
    {"MatrixBandPart",                       BandPart},
    {"MatrixDiag MatrixDiagV2 MatrixDiagV3", MatrixDiagonal},
    {"Slice",                                SliceOp},
    {"StridedSlice",                         StridedSliceOp},
    {"StridedSliceGrad",                     StridedSliceGradient},
    {"MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3",
     [](const Call& call) { return GetDiagonal(call[0], DiagonalOf(call, 1)); }},
    {"MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3",
     [](const Call& call) { return SetDiagonal(call[0], call[1], DiagonalOf(call, 2)); }},
    {"TensorStridedSliceUpdate",
     [](const Call& call) { return UpdateStridedSlice(call, 1, call[0], call[4]); }},
};
// clang-format on

}  // namespace

// The update is spread over the box that the slice spans. Where that leaves gaps, they keep what the box held.
Tensor UpdateStridedSlice(const Call& call, size_t first, Tensor x, Tensor update) {
  const StridedSlice slice(call, first, x.dims());
  update = Reshape(BroadcastTo(update, slice.dims), slice.Counts());
  if (update.count() == 0) return x;
  std::vector<Run> box;
  Tensors starts;
  Dims gaps;
  for (const Run& run : slice.runs) {
    if (run.step < 0) update = Reverse(update, {std::ssize(box)});
    box.push_back({.start = run.Low(), .count = run.Span(), .computed_start = run.computed_start});
    starts.push_back(run.computed_start ? *run.computed_start : Integer(call.emitter, kI64, run.Low()));
    gaps.push_back(run.count > 1 ? std::abs(run.step) - 1 : 0);
  }
  if (const Dims none(gaps.size(), 0); gaps != none) {
    const Tensor is_updated = Pad(Full(call.emitter, update.type().WithElement(kBool), 1), 0, none, none, gaps);
    update = Select(is_updated, Pad(update, 0, none, none, gaps), TakeRuns(x, box));
  }
  return DynamicUpdate(x, update, starts);
}

Tensor GetDiagonal(Tensor matrices, int64_t offset) {
  const int64_t columns = matrices.dim(-1);
  const Dims batch = Picked(matrices.dims(), Sequence(Axis(-2, matrices.rank())));
  const Tensor flat = Reshape(matrices, Concatenated(batch, {matrices.dim(-2) * columns}));
  const int64_t first = offset >= 0 ? offset : -offset * columns;
  return Slice(flat, flat.rank() - 1, first, DiagonalLength(matrices, offset), columns + 1);
}

OpRows SlicingOps() { return kOps; }

}  // namespace berth::tensorflow
