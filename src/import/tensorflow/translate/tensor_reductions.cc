// The ops that combine elements.
#include "import/tensorflow/translate/emitter.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

Dims Unreduced(Tensor x, const Dims& axes) { return Picked(x.dims(), OtherDimensions(x.rank(), axes)); }

// Without the leading dimensions of size one, which would broadcast anyway.
Tensor WithoutUnitBatch(Tensor matrices) {
  while (matrices.rank() > 2 && matrices.dim(0) == 1) matrices = DropDim(matrices, 0);
  return matrices;
}

}  // namespace

Tensor IdentityOf(OpKind combiner, Tensor like) {
  const ElementType element = like.element();
  if (combiner == kMaximum) return like.emitter().Constant(Literal({}, Scalar::Lowest(element)));
  if (combiner == kMinimum) return like.emitter().Constant(Literal({}, Scalar::Highest(element)));
  return Full(like.emitter(), Type(element, {}), combiner == kMultiply || combiner == kAnd ? 1 : 0);
}

Region ScalarRegion(Tensor like, OpKind combiner) {
  const std::vector<Type> scalars(2, Type(like.element(), {}));
  return like.emitter().BuildRegion(scalars,
                                    [&](const Tensors& pair) { return Tensors{Apply(combiner, pair[0], pair[1])}; });
}

Tensor Reduce(OpKind combiner, Tensor x, const Dims& axes, bool keeps_dims) {
  if (axes.empty()) return x;
  const Tensor total = x.emitter().EmitOne(kReduce, {x, IdentityOf(combiner, x)}, x.type().WithDims(Unreduced(x, axes)),
                                           {{"dimensions", axes}}, {ScalarRegion(x, combiner)});
  if (!keeps_dims) return total;
  Dims dims = x.dims();
  for (const int64_t axis : axes) dims[axis] = 1;
  return Reshape(total, dims);
}

Tensor ReduceAll(OpKind combiner, Tensor x) { return Reduce(combiner, x, Sequence(x.rank())); }

Tensor Sum(Tensor x, const Dims& axes, bool keeps_dims) { return Reduce(kAdd, x, axes, keeps_dims); }

Tensor Mean(Tensor x, const Dims& axes, bool keeps_dims) {
  const Tensor sum = Sum(IsInteger(x.element()) ? Convert(x, kI64) : Widen(x), axes, keeps_dims);
  const int64_t count = Product(Picked(x.dims(), axes));
  return Convert(count == 0 && IsInteger(x.element()) ? sum : sum / count, x.element());
}

// As in TensorFlow, a NaN is never the extreme.
Tensor ArgExtreme(OpKind combiner, Tensor x, int64_t axis, ElementType index_type) {
  if (x.dim(axis) == 0) throw InvalidArgument("axis {} of {} is empty", axis, x.type());
  if (IsFloat(x.element())) x = Select(Equal(x, x), x, IdentityOf(combiner, x));
  const ElementType counter = x.dim(axis) > INT32_MAX ? kI64 : kI32;
  const Tensor positions = Iota(x.emitter(), x.type().WithElement(counter), axis);
  const Tensor candidates = Select(Equal(x, Reduce(combiner, x, {axis}, true)), positions, x.dim(axis));
  return Convert(Reduce(kMinimum, candidates, {axis}), index_type);
}

// The compiler knows a window as long as the axis, padded on one side, for what it is.
Tensor RunningTotal(OpKind combiner, Tensor x, int64_t axis, bool is_reverse) {
  if (x.count() == 0) return x;
  const Dims ones(x.rank(), 1);
  const Dims zeros(x.rank(), 0);
  Window window{ones, ones, ones, zeros, zeros};
  window.sizes[axis] = x.dim(axis);
  (is_reverse ? window.high : window.low)[axis] = x.dim(axis) - 1;
  return ReduceWindow(combiner, x, window);
}

Tensors SortWithPositions(Tensor keys, bool is_descending) {
  Emitter& emitter = keys.emitter();
  const int64_t axis = Axis(-1, keys.rank());
  const Tensor positions = Iota(emitter, keys.type().WithElement(kI32), axis);
  const Type key(keys.element(), {});
  const Type position(kI32, {});
  Region comparator = emitter.BuildRegion(std::vector{key, key, position, position}, [&](const Tensors& pairs) {
    return Tensors{is_descending ? pairs[0] > pairs[1] : pairs[0] < pairs[1]};
  });
  return emitter.Emit(kSort, {keys, positions}, std::vector{keys.type(), positions.type()},
                      {{"dimension", axis}, {"is_stable", true}}, {std::move(comparator)});
}

Tensor TruePositions(Tensor mask) {
  Emitter& emitter = mask.emitter();
  const Tensor ones = Convert(RequireRank(mask, 1), kI32);
  const Tensor places = Select(mask, RunningTotal(kAdd, ones, 0) - 1, -1);
  const Tensor positions = Full(emitter, Type(kI32, {KnownInt(Sum(ones, {0}))}), 0);
  return ScatterRows(positions, places, Iota(emitter, ones.type(), 0), std::nullopt);
}

Dims Window::Edges() const {
  Dims edges;
  for (size_t i = 0; i < low.size(); ++i) edges.insert(edges.end(), {low[i], high[i]});
  return edges;
}

Dims Window::Counts(const Dims& dims) const {
  Dims counts;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const int64_t room = dims.at(i) + low[i] + high[i] - ((sizes[i] - 1) * dilations[i] + 1);
    counts.push_back(room < 0 ? 0 : room / strides[i] + 1);
  }
  return counts;
}

Tensor ReduceWindow(OpKind combiner, Tensor x, const Window& window) {
  return x.emitter().EmitOne(kReduceWindow, {x, IdentityOf(combiner, x)}, x.type().WithDims(window.Counts(x.dims())),
                             {{"window_dimensions", window.sizes},
                              {"window_strides", window.strides},
                              {"window_dilations", window.dilations},
                              {"padding", window.Edges()}},
                             {ScalarRegion(x, combiner)});
}

Tensor Dot(Tensor lhs, Tensor rhs, const DotAxes& axes, std::optional<ElementType> element) {
  Dims dims;
  for (const int64_t axis : axes.lhs_batch) dims.push_back(lhs.dim(axis));
  dims = Concatenated(dims, Unreduced(lhs, Concatenated(axes.lhs_batch, axes.lhs_summed)));
  dims = Concatenated(dims, Unreduced(rhs, Concatenated(axes.rhs_batch, axes.rhs_summed)));
  return lhs.emitter().EmitOne(kDotGeneral, {lhs, rhs}, Type(element.value_or(lhs.element()), dims),
                               {{"lhs_batching_dimensions", axes.lhs_batch},
                                {"rhs_batching_dimensions", axes.rhs_batch},
                                {"lhs_contracting_dimensions", axes.lhs_summed},
                                {"rhs_contracting_dimensions", axes.rhs_summed}});
}

Tensor MatrixProduct(Tensor lhs, Tensor rhs, std::optional<ElementType> element) {
  if (lhs.dim(-1) != rhs.dim(-2)) throw InvalidArgument("cannot multiply {} by {}", lhs.type(), rhs.type());
  const auto batch_of = [](Tensor x) { return Picked(x.dims(), Sequence(Axis(-2, x.rank()))); };
  const Dims batch = BroadcastShape(batch_of(lhs), batch_of(rhs));
  const Dims dims = Concatenated(batch, {lhs.dim(-2), rhs.dim(-1)});
  // One matrix on the right makes this a single product, with all the rows on the left.
  if (const Tensor matrix = WithoutUnitBatch(rhs); matrix.rank() == 2) {
    return Reshape(Dot(lhs, matrix, {.lhs_summed = {lhs.rank() - 1}, .rhs_summed = {0}}, element), dims);
  }
  const auto spread = [&](Tensor x) { return BroadcastTo(x, Concatenated(batch, {x.dim(-2), x.dim(-1)})); };
  const int64_t rank = std::ssize(batch);
  return Dot(spread(lhs), spread(rhs), {Sequence(rank), Sequence(rank), {rank + 1}, {rank}}, element);
}

}  // namespace berth::tensorflow
