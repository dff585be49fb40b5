// The ops that make elements or move them to positions known while compiling. An op and its dynamic twin share a
// function: once shapes are known they differ only in where the numbers come from.
#include "base/error.h"
#include "base/math.h"
#include "compile/core/core_ops.h"
#include "compile/core/points.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

// The attribute `name`, or in the dynamic form of the op, the operand at `position`.
Dims IntsOf(const Op& op, std::string_view name, const Values& operands, size_t position) {
  if (position >= operands.size()) return op.attributes.Ints(name);
  Dims values = KnownInts(operands[position]);
  if (values.size() != operands[0]->type.dims().size()) {
    throw InvalidArgument("{} needs one number for each dimension of {}, got {}", name, operands[0]->type,
                          ToString(values));
  }
  return values;
}

Dims ResultDims(const Op& op, const Values& operands, size_t position) {
  Dims dims = position < operands.size() ? KnownInts(operands[position]) : op.type().dims();
  if (dims.size() != op.type().dims().size() || std::ranges::any_of(dims, [](int64_t dim) { return dim < 0; })) {
    throw InvalidArgument("{} is not a shape for {}", ToString(dims), op.type());
  }
  return dims;
}

}  // namespace

Dims KnownInts(const Value* value) {
  const Literal* literal = LiteralOf(value);
  if (literal == nullptr) {
    throw Unimplemented("a shape depends on the values in an array")
        .WithAdvice("Compute shapes from other shapes and constants alone.");
  }
  return literal->ToInts();
}

Padding WindowPadding(const Dims& edges, const Dims& dilation) {
  Padding padding;
  for (size_t i = 0; i < dilation.size(); ++i) {
    padding.low.push_back(edges[2 * i]);
    padding.high.push_back(edges[2 * i + 1]);
    padding.interior.push_back(dilation[i] - 1);
  }
  return padding;
}

// Adds the positive edges first, and then slices the negative ones off.
Value* Pad(Builder& builder, Value* value, Value* fill, const Padding& padding) {
  const Dims& dims = value->type.dims();
  Dims start;
  Dims grown;
  bool is_dilated = false;
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t gaps = std::max<int64_t>(dims[i] - 1, 0) * padding.interior[i];
    start.push_back(std::max<int64_t>(padding.low[i], 0));
    grown.push_back(start[i] + dims[i] + gaps + std::max<int64_t>(padding.high[i], 0));
    is_dilated = is_dilated || gaps > 0;
  }
  Value* padded = grown == dims ? value : builder.Broadcast(fill, grown);
  if (is_dilated) {
    AffineIndex layout = AffineIndex::Dense(grown);
    layout.offset = PositionAt(layout, start);
    for (size_t i = 0; i < dims.size(); ++i) layout.strides[i] *= padding.interior[i] + 1;
    padded = builder.Put(padded, builder.Zeros(Type(ElementType::kI32, dims)), value, layout, std::nullopt, {});
  } else if (grown != dims && value->type.element_count() > 0) {
    padded = builder.Overwrite(padded, {value, start});
  }
  for (int i = 0; i < value->type.rank(); ++i) {
    const int64_t cut_low = std::max<int64_t>(-padding.low[i], 0);
    const int64_t cut_high = std::max<int64_t>(-padding.high[i], 0);
    if (cut_low + cut_high == 0) continue;
    padded = builder.Slice(padded, i, cut_low, std::max<int64_t>(grown[i] - cut_low - cut_high, 0));
  }
  return padded;
}

Values LowerBroadcast(Lowering& lowering, const Op& op, const Values& operands) {
  const Dims& sizes = op.attributes.Ints("broadcast_sizes");
  const Type& type = operands[0]->type;
  const Dims mapping = Sequence(type.rank(), std::ssize(sizes));
  return {lowering.builder().Broadcast(operands[0], Concatenated(sizes, type.dims()), mapping)};
}

Values LowerBroadcastInDim(Lowering& lowering, const Op& op, const Values& operands) {
  const Dims& mapping = op.attributes.Ints("broadcast_dimensions");
  return {lowering.builder().Broadcast(operands[0], ResultDims(op, operands, 1), mapping)};
}

Values LowerConcatenate(Lowering& lowering, const Op& op, const Values& operands) {
  return {lowering.builder().Concatenate(operands, op.attributes.Int("dimension"))};
}

Values LowerConstant(Lowering& lowering, const Op& op, const Values& /*operands*/) {
  return {lowering.builder().Constant(op.attributes.Tensor("value"))};
}

Values LowerGetDimensionSize(Lowering& lowering, const Op& op, const Values& operands) {
  return {lowering.builder().Integer(ElementType::kI32, operands[0]->type.dim(op.attributes.Int("dimension")))};
}

Values LowerIota(Lowering& lowering, const Op& op, const Values& operands) {
  const int64_t axis = op.attributes.Int("iota_dimension");
  return {lowering.builder().Iota(op.type().element(), ResultDims(op, operands, 0), axis)};
}

Values LowerPad(Lowering& lowering, const Op& op, const Values& operands) {
  const Padding padding{IntsOf(op, "edge_padding_low", operands, 2), IntsOf(op, "edge_padding_high", operands, 3),
                        IntsOf(op, "interior_padding", operands, 4)};
  if (std::ranges::any_of(padding.interior, [](int64_t gap) { return gap < 0; })) {
    throw InvalidArgument("interior padding must not be negative, got {}", ToString(padding.interior));
  }
  return {Pad(lowering.builder(), operands[0], operands[1], padding)};
}

Values LowerReshape(Lowering& lowering, const Op& op, const Values& operands) {
  return {lowering.builder().Reshape(operands[0], ResultDims(op, operands, 1))};
}

Values LowerReverse(Lowering& lowering, const Op& op, const Values& operands) {
  Value* value = operands[0];
  for (const int64_t axis : op.attributes.Ints("dimensions")) {
    value = lowering.builder().Slice(value, axis, value->type.dim(axis) - 1, value->type.dim(axis), -1);
  }
  return {value};
}

Values LowerSlice(Lowering& lowering, const Op& op, const Values& operands) {
  const Dims starts = IntsOf(op, "start_indices", operands, 1);
  const Dims limits = IntsOf(op, "limit_indices", operands, 2);
  const Dims steps = IntsOf(op, "strides", operands, 3);
  Dims dims = operands[0]->type.dims();
  AffineIndex layout = AffineIndex::Dense(dims);
  layout.offset = PositionAt(layout, starts);
  for (size_t i = 0; i < dims.size(); ++i) {
    if (starts[i] < 0 || starts[i] > limits[i] || limits[i] > dims[i] || steps[i] < 1) {
      throw InvalidArgument("the slice from {} to {} in steps of {} does not fit {}", ToString(starts),
                            ToString(limits), ToString(steps), operands[0]->type);
    }
    const int64_t step = std::min(steps[i], dims[i] + 1);
    dims[i] = CeilDiv(limits[i] - starts[i], step);
    layout.strides[i] *= step;
  }
  return {lowering.builder().View(operands[0], dims, layout)};
}

Values LowerTranspose(Lowering& lowering, const Op& op, const Values& operands) {
  return {lowering.builder().Transpose(operands[0], op.attributes.Ints("permutation"))};
}

}  // namespace berth
