// Gathering, scattering, searching and sorting.
#include <bit>

#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

Tensor GatherOp(const Call& call) {
  const Tensor x = call[0];
  const Tensor indices = call[1];
  const int64_t given_batch = call.node.Int("batch_dims", 0);
  const int64_t batch_rank = given_batch < 0 ? given_batch + indices.rank() : given_batch;
  const int64_t axis = call.size() > 2 ? Axis(KnownInt(call[2]), x.rank()) : 0;
  call.CheckIndices(indices, x.dim(axis));
  return Gather(x, indices, axis, batch_rank);
}

Tensor GatherNdOp(const Call& call) {
  call.CheckIndexVectors(call[1], call[0].dims());
  return GatherNd(call[0], call[1]);
}

// A vector of indices counts as a column of them.
Tensor ScatterInto(const Call& call, Tensor x, Tensor indices, Tensor updates, std::optional<OpKind> combiner) {
  if (indices.rank() == 1 && updates.rank() == x.rank()) indices = ExpandDims(indices, 1);
  call.CheckIndexVectors(indices, x.dims());
  return ScatterNd(x, indices, updates, combiner);
}

template <OpKind kCombiner>
Tensor TensorScatter(const Call& call) {
  return ScatterInto(call, call[0], call[1], call[2], kCombiner);
}

Tensor ScatterIntoZeros(const Call& call) {
  return ScatterInto(call, Full(call.emitter, Type(call[1].element(), KnownShape(call[2])), 0), call[0], call[1], kAdd);
}

Tensor OneHot(const Call& call) {
  const Tensor given = BitWidth(call[0].element()) < 32 ? Convert(call[0], kI32) : call[0];
  const int64_t axis = Axis(call.node.Int("axis", -1), given.rank() + 1);
  const Tensor indices = ExpandDims(given, axis);
  Dims dims(indices.rank(), 1);
  dims[axis] = KnownShape(call[1]).at(0);
  return Select(Equal(indices, Iota(call.emitter, Type(indices.element(), dims), axis)), call[2], call[3]);
}

Tensor ReverseSequence(const Call& call) {
  const Tensor x = call[0];
  const Dims leading = {Axis(call.node.Int("batch_dim", 0), x.rank()), Axis(call.node.Int("seq_dim"), x.rank())};
  const Dims order = Concatenated(leading, OtherDimensions(x.rank(), leading));
  const Tensor sequences = Transpose(x, order);
  call.CheckIndices(call[1], sequences.dim(1) + 1);
  const Tensor lengths = ExpandDims(RequireDims(call[1], {sequences.dim(0)}), 1);
  const Tensor steps = Iota(call.emitter, Type(lengths.element(), {1, sequences.dim(1)}), 1);
  return BroadcastInDim(Gather(sequences, Select(steps < lengths, lengths - 1 - steps, steps), 1, 1), x.dims(), order);
}

Tensor Where(const Call& call) { return IndexVectors(TruePositions(Flatten(NotEqual(call[0], 0))), call[0].dims()); }

// The values in the order that they first appear; for each element, which of them it is; and how often each appears.
Items Unique(const Call& call) {
  const Tensor x = RequireRank(call[0], 1);
  const ElementType index_type = call.node.Element("out_idx", kI32);
  const Tensors sorted = SortWithPositions(x);
  const Tensor positions = Iota(call.emitter, x.type().WithElement(kI32), 0);
  const Tensor starts_run = NotEqual(sorted[0], PadAxis(sorted[0], 0, 0, 1, -1));
  const Tensor run_starts = RunningTotal(kMaximum, Select(starts_run, positions, 0), 0);
  const Tensor firsts = ScatterRows(positions, sorted[1], Gather(sorted[1], run_starts, 0), std::nullopt);
  const Tensor is_first = Equal(firsts, positions);
  const Tensor values = Gather(x, TruePositions(is_first), 0);
  const Tensor indices = Gather(RunningTotal(kAdd, Convert(is_first, index_type), 0) - 1, firsts, 0);
  const Tensor zeros = Full(call.emitter, values.type().WithElement(index_type), 0);
  return {values, indices, ScatterRows(zeros, indices, FullLike(indices, 1), kAdd)};
}

// The elements of the first vector that the second lacks, and their positions.
Items ListDifference(const Call& call) {
  const Tensor x = RequireRank(call[0], 1);
  const Tensor positions = TruePositions(Reduce(kAnd, NotEqual(ExpandDims(x, 1), RequireRank(call[1], 1)), {1}));
  return {Gather(x, positions, 0), Convert(positions, call.node.Element("out_idx", kI32))};
}

// With the dimensions that `indices` has as one.
Tensor RowsFor(Tensor x, Tensor indices) {
  if (indices.rank() > x.rank()) throw InvalidArgument("{} does not start as {} does", x.type(), indices.type());
  return Reshape(x, Concatenated({indices.count()}, Dims(x.dims().begin() + indices.rank(), x.dims().end())));
}

Items Partition(const Call& call) {
  const int64_t count = call.node.Int("num_partitions");
  if (count > kMaxResults) throw InvalidArgument("cannot make {} partitions", count);
  call.CheckIndices(call[1], count);
  const Tensor rows = RowsFor(call[0], call[1]);
  Items parts;
  for (int64_t i = 0; i < count; ++i) parts.emplace_back(Gather(rows, TruePositions(Equal(Flatten(call[1]), i)), 0));
  return parts;
}

// Where an index repeats, the last row wins.
Tensor Stitch(const Call& call) {
  const size_t count = call.size() / 2;
  Tensors index_parts;
  Tensors row_parts;
  for (size_t i = 0; i < count; ++i) {
    index_parts.push_back(Flatten(call[i]));
    row_parts.push_back(RowsFor(call[count + i], call[i]));
  }
  const Tensor indices = Concatenate(index_parts, 0);
  const int64_t size = std::max<int64_t>(KnownInt(ReduceAll(kMaximum, indices)) + 1, 0);
  call.CheckIndices(indices, size);
  const Tensor numbers = Iota(call.emitter, indices.type(), 0) + 1;
  const Tensor winners = ScatterRows(Full(call.emitter, Type(kI32, {size}), 0), indices, numbers, kMaximum);
  return Gather(PadAxis(Concatenate(row_parts, 0), 0, 0, 1, 0), winners, 0);
}

Items TopK(const Call& call) {
  const Tensor x = call[0];
  const int64_t count = call.size() > 1 ? KnownInt(call[1]) : call.node.Int("k");
  if (count < 0 || count > x.dim(-1)) throw InvalidArgument("cannot take the top {} of {}", count, x.type());
  Dims dims = x.dims();
  dims.back() = count;
  const Tensors top = call.emitter.Emit(kForeign, {x}, std::vector{Type(x.element(), dims), Type(kI32, dims)},
                                        {{"op_name", std::string("chlo.top_k")}, {"k", count}});
  return {top[0], Convert(top[1], call.node.Element("index_type", kI32))};
}

Tensor InTopK(const Call& call) {
  const Tensor scores = RequireRank(call[0], 2);
  const Tensor targets = call[1];
  const Tensor own = Gather(scores, targets, 1, 1);
  const Tensor better = Sum(Convert(scores > ExpandDims(own, 1), kI64), {1});
  const Operand count = call.size() > 2 ? Operand(Convert(call[2], kI64)) : Operand(call.node.Int("k"));
  return (better < count) & (targets >= 0) & (targets < scores.dim(1)) & Reduce(kAnd, Apply(kIsFinite, scores), {1});
}

Tensor NthElement(const Call& call) {
  return At(SortWithPositions(call[0], call.node.Bool("reverse"))[0], call[0].rank() - 1, KnownInt(call[1]));
}

Tensor Bound(const Call& call) {
  const Tensor positions = SearchSorted(RequireRank(call[0], 2), call[1], call.node.op == "UpperBound");
  return Convert(positions, call.node.Element("out_type", kI32));
}

// clang-format off
constexpr OpRow kOps[] = {
    {"DynamicPartition",                    Partition},
    {"DynamicStitch ParallelDynamicStitch", Stitch},
    {"Gather GatherV2",                     GatherOp},
    {"GatherNd",                            GatherNdOp},
    {"InTopK InTopKV2",                     InTopK},
    {"ListDiff",                            ListDifference, "out idx"},
    {"LowerBound UpperBound",               Bound},
    {"NthElement",                          NthElement},
    {"OneHot",                              OneHot},
    {"ReverseSequence",                     ReverseSequence},
    {"ScatterNd",                           ScatterIntoZeros},
    {"TensorScatterAdd",                    TensorScatter<kAdd>},
    {"TensorScatterMax",                    TensorScatter<kMaximum>},
    {"TensorScatterMin",                    TensorScatter<kMinimum>},
    {"TopK TopKV2",                         TopK, "values indices"},
    {"Unique UniqueWithCounts",             Unique, "y idx count"},
    {"Where",                               Where},
    {"TensorScatterSub",    [](const Call& call) { return ScatterInto(call, call[0], call[1], -call[2], kAdd); }},
    {"TensorScatterUpdate", [](const Call& call) { return ScatterInto(call, call[0], call[1], call[2], {}); }},
};
// clang-format on

}  // namespace

// A binary search that finds one bit of each position at a time.
Tensor SearchSorted(Tensor sorted, Tensor values, bool is_after_equals) {
  const int64_t size = sorted.dim(-1);
  const int64_t axis = sorted.rank() - 1;
  Tensor position = Full(values.emitter(), values.type().WithElement(kI32), 0);
  for (int64_t bit = static_cast<int64_t>(std::bit_floor<uint64_t>(size)); bit > 0; bit /= 2) {
    const Tensor further = position + bit;
    const Tensor passed = Gather(sorted, further - 1, axis, axis);
    position = Select((further <= size) & (is_after_equals ? ~(values < passed) : passed < values), further, position);
  }
  return position;
}

OpRows IndexingOps() { return kOps; }

}  // namespace berth::tensorflow
