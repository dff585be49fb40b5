// Sparse tensors, which TensorFlow passes as three dense ones: index vectors, values and a shape. And ragged ones.
#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

// The row-major position of each index vector.
Tensor Positions(Tensor indices, const Dims& dims) {
  RequireDims(indices, {indices.dim(0), std::ssize(dims)});
  return Sum(indices * Integers(indices.emitter(), indices.element(), RowMajorStrides(dims)), {1});
}

Tensor ToDense(const Call& call) {
  const Dims dims = KnownShape(call[1]);
  const Tensor indices = call[0].rank() == 2 ? call[0] : Reshape(call[0], {call[0].count(), 1});
  call.CheckIndexVectors(indices, dims);
  return ScatterNd(BroadcastTo(call[3], dims), indices, call[2], std::nullopt);
}

Items ReshapeSparse(const Call& call) {
  const Dims old_dims = KnownShape(call[1]);
  const Dims dims = ResolveShape(KnownInts(call[2]), old_dims);
  if (Product(dims) != Product(old_dims)) {
    throw InvalidArgument("cannot reshape {} to {}", ToString(old_dims), ToString(dims));
  }
  return {IndexVectors(Positions(call[0], old_dims), dims), Integers(call.emitter, kI64, dims)};
}

Items Reorder(const Call& call) {
  const Tensor order = SortWithPositions(Positions(call[0], KnownShape(call[2])))[1];
  return {Gather(call[0], order, 0), Gather(call[1], order, 0)};
}

// Also gives which rows were empty, and where each of the old values went.
Items FillEmptyRows(const Call& call) {
  const Tensor indices = RequireRank(call[0], 2);
  const int64_t row_count = KnownShape(At(call[2], 0, 0)).at(0);
  const Tensor rows = At(indices, 1, 0);
  call.CheckIndices(rows, row_count);
  const Tensor none = Integer(call.emitter, kBool, 0);
  const Tensor is_empty = ScatterRows(BroadcastTo(~none, {row_count}), rows, none, std::nullopt);
  const Tensor added = ExpandDims(Convert(TruePositions(is_empty), kI64), 1);

  const Tensor all_indices = Concatenate({indices, PadAxis(added, 0, 1, 0, indices.dim(1) - 1)}, 0);
  const Tensor all_values = Concatenate({call[1], BroadcastTo(call[3], {added.dim(0)})}, 0);
  const Tensor order = SortWithPositions(At(all_indices, 1, 0))[1];
  const Tensor positions = Iota(call.emitter, order.type().WithElement(kI64), 0);
  const Tensor moved_to = Slice(ScatterRows(positions, order, positions, std::nullopt), 0, 0, rows.count());
  return {Gather(all_indices, order, 0), Gather(all_values, order, 0), is_empty, moved_to};
}

Tensor TimesDense(const Call& call) {
  const bool is_adjoint = call.node.Bool("adjoint_a");
  const Dims dims = KnownShape(RequireDims(call[2], {2}));
  const Tensor dense = call.node.Bool("adjoint_b") ? Conjugate(TransposeMatrices(call[3])) : call[3];
  RequireDims(dense, {dims[is_adjoint ? 0 : 1], dense.dim(1)});
  call.CheckIndexVectors(call[0], dims);
  const Tensor values = ExpandDims(is_adjoint ? Conjugate(call[1]) : call[1], 1);
  const Tensor zeros = Full(call.emitter, dense.type().WithDims({dims[is_adjoint ? 1 : 0], dense.dim(1)}), 0);
  const Tensor terms = values * Gather(dense, At(call[0], 1, is_adjoint ? 0 : 1), 0);
  return ScatterRows(zeros, At(call[0], 1, is_adjoint ? 1 : 0), terms, kAdd);
}

Tensor PlusDense(const Call& call) {
  call.CheckIndexVectors(call[0], call[3].dims());
  return ScatterNd(RequireDims(call[3], KnownShape(call[2])), call[0], call[1], kAdd);
}

// The dense operand at each of the sparse one's places.
Tensor DenseAtIndices(const Call& call) { return GatherNd(BroadcastTo(call[3], KnownShape(call[2])), call[0]); }

// For each of `count` values, its row, and its place in that row.
Tensors PlacesInRows(Tensor splits, int64_t count) {
  const Tensor positions = Iota(splits.emitter(), Type(splits.element(), {count}), 0);
  const Tensor rows = Convert(SearchSorted(splits, positions, true), splits.element()) - 1;
  return {rows, positions - Gather(splits, rows, 0)};
}

Items RaggedRange(const Call& call) {
  const Dims dims = {Product(BroadcastShape(BroadcastShape(call[0].dims(), call[1].dims()), call[2].dims()))};
  const Tensor starts = BroadcastTo(call[0], dims);
  const Tensor steps = BroadcastTo(call[2], dims);
  call.Check(NotEqual(steps, 0), "a range has a step of zero");
  const Tensor lengths = Max(Apply(kCeil, Convert(call[1] - starts, kF64) / Convert(steps, kF64)), 0);
  const Tensor splits =
      PadAxis(RunningTotal(kAdd, Convert(lengths, call.node.Element("Tsplits", kI64)), 0), 0, 0, 1, 0);
  const Tensors places = PlacesInRows(splits, KnownInt(At(splits, 0, dims[0])));
  return {splits, Gather(starts, places[0], 0) + Convert(places[1], steps.element()) * Gather(steps, places[0], 0)};
}

Tensor RaggedToDense(const Call& call) {
  if (call.node.Strings("row_partition_types") != std::vector<std::string_view>{"ROW_SPLITS"}) {
    throw UnsupportedForm("a ragged tensor that is not one level of row splits");
  }
  const Tensor values = call[1];
  const Tensor splits = RequireRank(call[3], 1);
  const int64_t rows = splits.count() - 1;
  Dims dims = Concatenated({rows}, values.dims());
  const Dims wanted = call[0].rank() == 0 ? Dims(dims.size(), -1) : KnownInts(RequireDims(call[0], {std::ssize(dims)}));
  const Tensor longest = ReduceAll(kMaximum, Slice(splits, 0, 1, rows) - Slice(splits, 0, 0, rows));
  dims.at(1) = wanted[1] >= 0 ? wanted[1] : std::max<int64_t>(KnownInt(longest), 0);
  if (wanted[0] >= 0) dims[0] = wanted[0];
  const Tensor places = Stack(PlacesInRows(splits, values.dim(0)), 1);
  Tensor dense = ScatterNd(BroadcastTo(call[2], dims), places, values, std::nullopt);
  if (!Accepts(dense.type().WithDims(wanted), dense.type())) throw UnsupportedForm("resizing a uniform dimension");
  return dense;
}

// clang-format off
constexpr OpRow kOps[] = {
    {"RaggedRange",             RaggedRange, "rt_nested_splits rt_dense_values"},
    {"RaggedTensorToTensor",    RaggedToDense},
    {"SparseFillEmptyRows",     FillEmptyRows, "output_indices output_values empty_row_indicator reverse_index_map"},
    {"SparseReorder",           Reorder, "output_indices output_values"},
    {"SparseReshape",           ReshapeSparse, "output_indices output_shape"},
    {"SparseTensorDenseAdd",    PlusDense},
    {"SparseTensorDenseMatMul", TimesDense},
    {"SparseToDense",           ToDense},
    {"SparseDenseCwiseAdd",     [](const Call& call) { return call[1] + DenseAtIndices(call); }},
    {"SparseDenseCwiseDiv",     [](const Call& call) { return call[1] / DenseAtIndices(call); }},
    {"SparseDenseCwiseMul",     [](const Call& call) { return call[1] * DenseAtIndices(call); }},
};
// clang-format on

}  // namespace

Tensor IndexVectors(Tensor positions, const Dims& dims) {
  Emitter& emitter = positions.emitter();
  const Tensor column = ExpandDims(Convert(positions, kI64), 1);
  return column / Integers(emitter, kI64, RowMajorStrides(dims)) % Integers(emitter, kI64, dims);
}

OpRows SparseOps() { return kOps; }

}  // namespace berth::tensorflow
