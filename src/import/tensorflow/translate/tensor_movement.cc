// The ops that move elements.
#include "import/tensorflow/translate/emitter.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;

// The part of a concatenated vector that is exactly this slice. A shape or a list of indices may be constant in some
// elements and not in others, and this keeps them apart.
std::optional<Tensor> PartOfVector(Tensor x, int64_t start, int64_t count) {
  if (x.rank() != 1 || !IsMadeBy(x, kConcatenate)) return std::nullopt;
  for (Value* operand : x.value()->producer->operands) {
    const Tensor part(x.emitter(), operand);
    if (start >= 0 && start + count <= part.count()) return Slice(part, 0, start, count);
    start -= part.count();
  }
  return std::nullopt;
}

Dims Between(const Dims& dims, int64_t first, int64_t end) { return Picked(dims, Sequence(end - first, first)); }

// How many dimensions of `x` each vector of `indices` picks from.
int64_t IndexDepth(Tensor x, Tensor indices) {
  const int64_t depth = indices.dim(-1);
  if (depth > x.rank()) throw InvalidArgument("indices of {} numbers do not fit {}", depth, x.type());
  return depth;
}

}  // namespace

bool IsMadeBy(Tensor x, OpKind kind) { return x.value()->producer != nullptr && x.value()->producer->kind == kind; }

Tensor Reshape(Tensor x, const Dims& dims) {
  if (x.dims() == dims) return x;
  const Type type = x.type().WithDims(dims);
  if (!type.is_static() || type.element_count() != x.count()) {
    throw InvalidArgument("cannot reshape {} to {}", x.type(), ToString(dims));
  }
  if (IsMadeBy(x, kReshape)) return Reshape({x.emitter(), x.value()->producer->operands[0]}, dims);
  return x.emitter().EmitOne(kReshape, {x}, type);
}

Tensor Flatten(Tensor x) { return Reshape(x, {x.count()}); }

Tensor ExpandDims(Tensor x, int64_t axis) {
  Dims dims = x.dims();
  dims.insert(dims.begin() + Axis(axis, x.rank() + 1), 1);
  return Reshape(x, dims);
}

Tensor DropDim(Tensor x, int64_t axis) {
  return Reshape(x, Picked(x.dims(), OtherDimensions(x.rank(), {Axis(axis, x.rank())})));
}

Tensor BroadcastTo(Tensor x, const Dims& dims) {
  if (x.dims() == dims) return x;
  if (BroadcastShape(x.dims(), dims) != dims)
    throw InvalidArgument("cannot broadcast {} to {}", x.type(), ToString(dims));
  return BroadcastInDim(x, dims, Sequence(x.rank(), std::ssize(dims) - x.rank()));
}

Tensor BroadcastInDim(Tensor x, const Dims& dims, const Dims& mapping) {
  return x.emitter().EmitOne(kBroadcastInDim, {x}, x.type().WithDims(dims), {{"broadcast_dimensions", mapping}});
}

Tensor Transpose(Tensor x, const Dims& permutation) {
  const Dims unmoved = Sequence(x.rank());
  if (permutation == unmoved) return x;
  if (!std::ranges::is_permutation(permutation, unmoved)) {
    throw InvalidArgument("{} is not a permutation of the axes of {}", ToString(permutation), x.type());
  }
  return x.emitter().EmitOne(kTranspose, {x}, x.type().WithDims(Picked(x.dims(), permutation)),
                             {{"permutation", permutation}});
}

Tensor TransposeMatrices(Tensor x) {
  Dims permutation = Sequence(x.rank());
  std::swap(permutation[Axis(-2, x.rank())], permutation[x.rank() - 1]);
  return Transpose(x, permutation);
}

Tensor Reverse(Tensor x, const Dims& axes) {
  return axes.empty() ? x : x.emitter().EmitOne(kReverse, {x}, x.type(), {{"dimensions", axes}});
}

Tensor Slice(Tensor x, int64_t axis, int64_t start, int64_t count, int64_t step) {
  const int64_t size = x.dim(axis);
  if (start == 0 && count == size && step == 1) return x;
  if (count <= 1) step = 1;
  if (step < 0) return Reverse(Slice(x, axis, start + (count - 1) * step, count, -step), {axis});
  if (start < 0 || start > size || count < 0 || count > size || start + (count - 1) * step >= size) {
    throw InvalidArgument("{} elements from {} along axis {} do not lie in {}", count, start, axis, x.type());
  }
  if (const std::optional<Tensor> part = step == 1 ? PartOfVector(x, start, count) : std::nullopt) return *part;
  Dims starts(x.rank(), 0);
  Dims limits = x.dims();
  Dims steps(x.rank(), 1);
  Dims dims = x.dims();
  starts[axis] = start;
  limits[axis] = start + (count - 1) * step + 1;
  steps[axis] = step;
  dims[axis] = count;
  return x.emitter().EmitOne(kSlice, {x}, x.type().WithDims(dims),
                             {{"start_indices", starts}, {"limit_indices", limits}, {"strides", steps}});
}

Tensor At(Tensor x, int64_t axis, int64_t index) { return DropDim(Slice(x, axis, index, 1), axis); }

Tensor Concatenate(const Tensors& parts, int64_t axis) {
  if (parts.empty()) throw InvalidArgument("there is nothing to concatenate");
  if (parts.size() == 1) return parts[0];
  int64_t size = 0;
  for (const Tensor part : parts) size += part.dim(axis);
  Dims dims = parts[0].dims();
  dims[axis] = size;
  return parts[0].emitter().EmitOne(kConcatenate, parts, parts[0].type().WithDims(dims), {{"dimension", axis}});
}

Tensor Stack(const Tensors& parts, int64_t axis) {
  Tensors expanded;
  for (const Tensor part : parts) expanded.push_back(ExpandDims(part, axis));
  return Concatenate(expanded, axis);
}

Tensor Pad(Tensor x, Operand fill, const Dims& low, const Dims& high, const Dims& interior) {
  const Dims none(x.rank(), 0);
  const Dims& gaps = interior.empty() ? none : interior;
  if (low == none && high == none && gaps == none) return x;
  if (low.size() != none.size() || high.size() != none.size()) {
    throw InvalidArgument("the padding must have a pair of numbers for each axis of {}", x.type());
  }
  Dims dims = x.dims();
  for (size_t i = 0; i < dims.size(); ++i) dims[i] += low[i] + high[i] + std::max<int64_t>(dims[i] - 1, 0) * gaps[i];
  if (Contains(dims, kUnknownDim)) throw InvalidArgument("the padding cuts off more than all of {}", x.type());
  const Tensor value = Operand::Pair(fill, Full(x.emitter(), Type(x.element(), {}), 0))[0];
  return x.emitter().EmitOne(kPad, {x, value}, x.type().WithDims(dims),
                             {{"edge_padding_low", low}, {"edge_padding_high", high}, {"interior_padding", gaps}});
}

Tensor PadAxis(Tensor x, Operand fill, int64_t axis, int64_t low, int64_t high, int64_t interior) {
  const auto along_axis = [&](int64_t amount) {
    Dims amounts(x.rank(), 0);
    amounts[Axis(axis, x.rank())] = amount;
    return amounts;
  };
  return Pad(x, fill, along_axis(low), along_axis(high), along_axis(interior));
}

Tensor DynamicSlice(Tensor x, int64_t axis, Tensor start, int64_t count) {
  Dims sizes = x.dims();
  sizes[Axis(axis, x.rank())] = count;
  if (x.dim(axis) < count) return Full(x.emitter(), x.type().WithDims(sizes), 0);
  Tensors operands(x.rank() + 1, FullLike(start, 0));
  operands[0] = x;
  operands[axis + 1] = start;
  return x.emitter().EmitOne(kDynamicSlice, operands, x.type().WithDims(sizes), {{"slice_sizes", sizes}});
}

Tensor DynamicUpdate(Tensor x, Tensor update, const Tensors& starts) {
  if (x.count() == 0) return x;
  Tensors operands = {x, update};
  operands.insert(operands.end(), starts.begin(), starts.end());
  while (std::ssize(operands) < x.rank() + 2) operands.push_back(FullLike(starts.at(0), 0));
  return x.emitter().EmitOne(kDynamicUpdateSlice, operands, x.type());
}

Tensor Gather(Tensor x, Tensor indices, int64_t axis, int64_t batch_rank) {
  if (batch_rank < 0 || batch_rank > std::min(Axis(axis, x.rank()), indices.rank())) {
    throw InvalidArgument("{} and {} cannot share {} dimensions before axis {}", x.type(), indices.type(), batch_rank,
                          axis);
  }
  const Dims picked = Between(indices.dims(), batch_rank, indices.rank());
  const Type type = x.type().WithDims(
      Concatenated(Concatenated(Between(x.dims(), 0, axis), picked), Between(x.dims(), axis + 1, x.rank())));
  if (x.count() == 0) return Full(x.emitter(), type, 0);
  const Dims batch = Sequence(batch_rank);
  Dims sizes = x.dims();
  for (const int64_t single : Concatenated(batch, {axis})) sizes[single] = 1;
  const Dims offset_dims = OtherDimensions(type.rank(), Concatenated(batch, Sequence(std::ssize(picked), axis)));
  return x.emitter().EmitOne(kGather, {x, indices}, type,
                             {{"offset_dims", offset_dims},
                              {"collapsed_slice_dims", Dims{axis}},
                              {"operand_batching_dims", batch},
                              {"start_indices_batching_dims", batch},
                              {"start_index_map", Dims{axis}},
                              {"index_vector_dim", indices.rank()},
                              {"slice_sizes", sizes}});
}

Tensor GatherNd(Tensor x, Tensor indices) {
  const int64_t depth = IndexDepth(x, indices);
  const Dims slice = Between(x.dims(), depth, x.rank());
  const Type type = x.type().WithDims(Concatenated(Between(indices.dims(), 0, indices.rank() - 1), slice));
  if (x.count() == 0) return Full(x.emitter(), type, 0);
  return x.emitter().EmitOne(kGather, {x, indices}, type,
                             {{"offset_dims", Sequence(std::ssize(slice), indices.rank() - 1)},
                              {"collapsed_slice_dims", Sequence(depth)},
                              {"start_index_map", Sequence(depth)},
                              {"index_vector_dim", indices.rank() - 1},
                              {"slice_sizes", Concatenated(Dims(depth, 1), slice)}});
}

Tensor ScatterNd(Tensor x, Tensor indices, Tensor updates, std::optional<OpKind> combiner) {
  const int64_t depth = IndexDepth(x, indices);
  const Dims dims = Concatenated(Between(indices.dims(), 0, indices.rank() - 1), Between(x.dims(), depth, x.rank()));
  updates = updates.rank() == 0 ? BroadcastTo(updates, dims) : RequireDims(updates, dims);
  if (x.count() == 0 || updates.count() == 0) return x;
  const std::vector<Type> scalars(2, Type(x.element(), {}));
  Region body = combiner ? ScalarRegion(x, *combiner)
                         : x.emitter().BuildRegion(scalars, [](const Tensors& pair) { return Tensors{pair[1]}; });
  return x.emitter().EmitOne(kScatter, {x, indices, updates}, x.type(),
                             {{"update_window_dims", Sequence(x.rank() - depth, indices.rank() - 1)},
                              {"inserted_window_dims", Sequence(depth)},
                              {"scatter_dims_to_operand_dims", Sequence(depth)},
                              {"index_vector_dim", indices.rank() - 1}},
                             {std::move(body)});
}

Tensor ScatterRows(Tensor x, Tensor indices, Tensor updates, std::optional<OpKind> combiner) {
  return ScatterNd(x, ExpandDims(indices, -1), updates, combiner);
}

}  // namespace berth::tensorflow
