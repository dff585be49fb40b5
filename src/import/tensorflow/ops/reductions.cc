// Reductions along axes, running totals, and reductions by segment.
#include <cmath>

#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

Dims ReducedAxes(const Call& call) {
  Dims axes = KnownInts(call[1]);
  for (int64_t& axis : axes) axis = Axis(axis, call[0].rank());
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

template <OpKind kCombiner>
Tensor Reduction(const Call& call) {
  return Reduce(kCombiner, call[0], ReducedAxes(call), call.node.Bool("keep_dims"));
}

Tensor EuclideanNorm(const Call& call) {
  const Tensor x = Widen(call[0]);
  return Convert(Sqrt(Sum(x * Conjugate(x), ReducedAxes(call), call.node.Bool("keep_dims"))), call[0].element());
}

template <OpKind kCombiner>
Tensor PositionOfExtreme(const Call& call) {
  const int64_t axis = Axis(KnownInt(call[1]), call[0].rank());
  return ArgExtreme(kCombiner, call[0], axis, call.node.Element("output_type", kI64));
}

// An exclusive total is the inclusive one of the elements moved along by one.
Tensor Shifted(const Call& call, int64_t axis, Operand first) {
  const int64_t step = call.node.Bool("reverse") ? -1 : 1;
  return call.node.Bool("exclusive") ? PadAxis(call[0], first, axis, step, -step) : call[0];
}

template <OpKind kCombiner>
Tensor Cumulative(const Call& call) {
  const int64_t axis = Axis(KnownInt(call[1]), call[0].rank());
  return RunningTotal(kCombiner, Shifted(call, axis, IdentityOf(kCombiner, call[0])), axis, call.node.Bool("reverse"));
}

// In rounds that each double how far back an element has seen.
Tensor CumulativeLogSumExp(const Call& call) {
  const int64_t axis = Axis(KnownInt(call[1]), call[0].rank());
  const int64_t direction = call.node.Bool("reverse") ? -1 : 1;
  Tensor total = Widen(Shifted(call, axis, -HUGE_VAL));
  for (int64_t reach = 1; reach < total.dim(axis); reach *= 2) {
    const Tensor earlier = PadAxis(total, -HUGE_VAL, axis, direction * reach, -direction * reach);
    const Tensor high = Max(total, earlier);
    total = Select(Apply(kIsFinite, high), high + Apply(kLogPlusOne, Exp(Min(total, earlier) - high)), high);
  }
  return Convert(total, call[0].element());
}

// Every segment starts as `empty`. Rows whose segment is negative are dropped.
Tensor Segments(OpKind combiner, Tensor rows, Tensor segments, int64_t count, Tensor empty) {
  if (segments.rank() > rows.rank())
    throw InvalidArgument("{} does not start as {} does", rows.type(), segments.type());
  const Dims dims = Concatenated({count}, Dims(rows.dims().begin() + segments.rank(), rows.dims().end()));
  return ScatterRows(BroadcastTo(empty, dims), segments, rows, combiner);
}

// The finite value that TensorFlow leaves in an empty segment.
Tensor EmptySegment(OpKind combiner, Tensor like) {
  const ElementType element = like.element();
  if (!IsFloat(element) || (combiner != kMaximum && combiner != kMinimum)) return IdentityOf(combiner, like);
  const Scalar infinity = combiner == kMaximum ? Scalar::Lowest(element) : Scalar::Highest(element);
  return like.emitter().Constant(Literal({}, Scalar::FromBits(element, infinity.bits() - 1)));
}

template <OpKind kCombiner>
Tensor UnsortedSegments(const Call& call) {
  const int64_t count = KnownShape(call[2]).at(0);
  call.Check(Convert(call[1], kI64) < count, fmt::format("a segment is not below {}", count));
  return Segments(kCombiner, call[0], call[1], count, EmptySegment(kCombiner, call[0]));
}

// Given by an input if there is such a one, and otherwise by the last segment.
int64_t SegmentCount(const Call& call, Tensor segments, size_t input) {
  const int64_t count = input < call.size() ? KnownShape(call[input]).at(0)
                                            : std::max<int64_t>(KnownInt(ReduceAll(kMaximum, segments)) + 1, 0);
  call.CheckIndices(RequireRank(segments, 1), count);
  return count;
}

// How many rows each segment has, shaped to broadcast against `rows`.
Tensor SegmentSizes(Tensor rows, Tensor segments, int64_t count) {
  const Tensor zero = Integer(rows.emitter(), kI32, 0);
  const Tensor sizes = Segments(kAdd, BroadcastTo(zero + 1, segments.dims()), segments, count, zero);
  return Reshape(sizes, Concatenated({count}, Dims(Axis(-1, rows.rank()), 1)));
}

// What an op whose name says Mean or SqrtN divides each segment by.
Tensor Divisors(const Call& call, Tensor rows, Tensor segments, int64_t count) {
  const Tensor sizes = Convert(Max(SegmentSizes(rows, segments, count), 1), rows.element());
  if (call.node.op.find("SqrtN") != std::string_view::npos) return Sqrt(sizes);
  return call.node.op.find("Mean") != std::string_view::npos ? sizes : FullLike(sizes, 1);
}

Tensor Averaged(const Call& call, Tensor rows, Tensor segments, int64_t count) {
  return Segments(kAdd, rows, segments, count, IdentityOf(kAdd, rows)) / Divisors(call, rows, segments, count);
}

template <OpKind kCombiner>
Tensor SortedSegments(const Call& call) {
  const int64_t count = SegmentCount(call, call[1], 2);
  const Tensor totals = Segments(kCombiner, call[0], call[1], count, IdentityOf(kCombiner, call[0]));
  return kCombiner == kMultiply ? totals : Select(SegmentSizes(call[0], call[1], count) > 0, totals, 0);
}

Tensor SparseSegments(const Call& call) {
  call.CheckIndices(call[1], call[0].dim(0));
  return Averaged(call, Gather(call[0], call[1], 0), call[2], SegmentCount(call, call[2], 3));
}

Tensor SparseSegmentsGradient(const Call& call) {
  const Tensor gradient = call[0];
  const int64_t size = KnownShape(call[3]).at(0);
  call.CheckIndices(call[1], size);
  call.CheckIndices(call[2], gradient.dim(0));
  const Tensor shares = Gather(gradient / Divisors(call, gradient, call[2], gradient.dim(0)), call[2], 0);
  return Segments(kAdd, shares, call[1], size, IdentityOf(kAdd, gradient));
}

// A matrix of values gives a row of counts for each of its rows. Values past the last bin are left out.
Tensor Bincount(const Call& call) {
  const bool has_rows = call.node.op == "DenseBincount" && call[0].rank() == 2;
  const Tensor values = Convert(has_rows ? call[0] : Reshape(call[0], {1, call[0].count()}), kI64);
  const int64_t size = KnownShape(call[1]).at(0);
  call.Check(values >= 0, "a value to count is negative");
  const Type weight_type = values.type().WithElement(call[2].element());
  const bool is_binary = call.node.Bool("binary_output");
  const Tensor weights =
      is_binary || call[2].count() == 0 ? Full(call.emitter, weight_type, 1) : Reshape(call[2], values.dims());
  const Tensor places = Stack({Iota(call.emitter, values.type(), 0), values}, 2);
  const Tensor zeros = Full(call.emitter, weight_type.WithDims({values.dim(0), size}), 0);
  const Tensor counts = ScatterNd(zeros, places, weights, is_binary ? kMaximum : kAdd);
  return has_rows ? counts : Flatten(counts);
}

// clang-format off
constexpr OpRow kOps[] = {
    {"All",                    Reduction<kAnd>},
    {"Any",                    Reduction<kOr>},
    {"ArgMax",                 PositionOfExtreme<kMaximum>},
    {"ArgMin",                 PositionOfExtreme<kMinimum>},
    {"Bincount DenseBincount", Bincount},
    {"Cumprod",                Cumulative<kMultiply>},
    {"Cumsum",                 Cumulative<kAdd>},
    {"CumulativeLogsumexp",    CumulativeLogSumExp},
    {"EuclideanNorm",          EuclideanNorm},
    {"Max",                    Reduction<kMaximum>},
    {"Min",                    Reduction<kMinimum>},
    {"Prod",                   Reduction<kMultiply>},
    {"SegmentMax",             SortedSegments<kMaximum>},
    {"SegmentMin",             SortedSegments<kMinimum>},
    {"SegmentProd",            SortedSegments<kMultiply>},
    {"Sum",                    Reduction<kAdd>},
    {"UnsortedSegmentMax",   UnsortedSegments<kMaximum>},
    {"UnsortedSegmentMin",   UnsortedSegments<kMinimum>},
    {"UnsortedSegmentProd", UnsortedSegments<kMultiply>},
    {"UnsortedSegmentSum",   UnsortedSegments<kAdd>},
    {"SparseSegmentMean SparseSegmentMeanWithNumSegments SparseSegmentSqrtN SparseSegmentSqrtNWithNumSegments "
     "SparseSegmentSum SparseSegmentSumWithNumSegments", SparseSegments},
    {"SparseSegmentMeanGrad SparseSegmentSqrtNGrad SparseSegmentSumGrad", SparseSegmentsGradient},
    {"L2Loss", [](Tensor x) { return ReduceAll(kAdd, x * x) / 2; }},
    {"Mean",   [](const Call& call) { return Mean(call[0], ReducedAxes(call), call.node.Bool("keep_dims")); }},
    {"SegmentMean SegmentSum",
               [](const Call& call) { return Averaged(call, call[0], call[1], SegmentCount(call, call[1], 2)); }},
};
// clang-format on

}  // namespace

OpRows ReductionOps() { return kOps; }

}  // namespace berth::tensorflow
