// The rules for ops that make tensors or rearrange their elements.
#include "base/math.h"
#include "ir/verify/checks.h"

namespace berth::verify {
namespace {

void RequireMovedResult(const Op& op, const Dims& shape) {
  RequireShapeAndElementOf("the result", op.type(), shape, Operand(op, 0));
}

void RequireResultOfRank(const Op& op, int rank) { RequireMovedResult(op, Dims(rank, kUnknownDim)); }

void RequireStaticResult(const Op& op) {
  if (!op.type().is_static()) throw InvalidArgument("the result must have a static shape, got {}", op.type());
}

void Constant(const Op& op) {
  const Type& value = op.attributes.Tensor("value").type();
  RequireStaticResult(op);
  RequireShape("the result", op.type(), value.dims());
  // A quantized constant is given as its stored integers, whose sign the text does not say.
  const bool is_stored_form = op.type().quantization() != nullptr && IsInteger(value.element()) &&
                              BitWidth(value.element()) == BitWidth(op.type().element());
  if (!is_stored_form) RequireElementOf("the result", op.type(), value);
}

void RequireIotaResult(const Op& op) {
  RequireKind("the result", op.type(), kNumbers);
  DimensionAttribute(op, "iota_dimension", op.type().rank());
}

void Iota(const Op& op) {
  RequireStaticResult(op);
  RequireIotaResult(op);
}

void DynamicIota(const Op& op) {
  RequireIndexVector("the shape", Operand(op, 0), op.type().rank());
  RequireIotaResult(op);
}

void Broadcast(const Op& op) {
  const Dims& sizes = SizesAttribute(op, "broadcast_sizes", op.attributes.Ints("broadcast_sizes").size(), 0);
  RequireMovedResult(op, Concatenated(sizes, Operand(op, 0).dims()));
}

void BroadcastInDim(const Op& op) {
  const Type& operand = Operand(op, 0);
  const Dims& dimensions = DimensionsAttribute(op, "broadcast_dimensions", op.type().rank());
  RequireCount("broadcast_dimensions", dimensions.size(), operand.rank());
  for (int i = 0; i < operand.rank(); ++i) {
    if (operand.dim(i) == 1) continue;
    CommonSize("an operand's size that is not 1 and the result's", operand.dim(i), op.type().dim(dimensions[i]));
  }
  RequireElementOf("the result", op.type(), operand);
}

void DynamicBroadcastInDim(const Op& op) {
  RequireIndexVector("the shape", Operand(op, 1), op.type().rank());
  BroadcastInDim(op);
}

void Concatenate(const Op& op) {
  RequireAtLeast("the number of operands", std::ssize(op.operands), 1);
  const int64_t axis = DimensionAttribute(op, "dimension", Operand(op, 0).rank());
  Dims shape = Operand(op, 0).dims();
  int64_t total = 0;
  for (const Value* operand : op.operands) {
    const Type& type = operand->type;
    shape[axis] = kUnknownDim;
    RequireShapeAndElementOf("each operand", type, shape, Operand(op, 0));
    for (int i = 0; i < type.rank(); ++i) shape[i] = CommonSize("the operands' sizes", shape[i], type.dim(i));
    total = total == kUnknownDim || type.dim(axis) == kUnknownDim ? kUnknownDim : total + type.dim(axis);
    RequireAtMost("the sum of the sizes", total, kMaxSize);
  }
  shape[axis] = total;
  RequireMovedResult(op, shape);
}

void Pad(const Op& op) {
  const Type& operand = Operand(op, 0);
  RequireShapeAndElementOf("the padding value", Operand(op, 1), {}, operand);
  const Dims& low = SizesAttribute(op, "edge_padding_low", operand.rank());
  const Dims& high = SizesAttribute(op, "edge_padding_high", operand.rank());
  const Dims& interior = SizesAttribute(op, "interior_padding", operand.rank(), 0);
  Dims shape = operand.dims();
  for (int i = 0; i < operand.rank(); ++i) {
    if (shape[i] == kUnknownDim) continue;
    shape[i] = DilatedSize(shape[i], interior[i] + 1, low[i] + high[i]);
    RequireAtLeast("a padded size", shape[i], 0);
  }
  RequireMovedResult(op, shape);
}

void DynamicPad(const Op& op) {
  const Type& operand = Operand(op, 0);
  RequireShapeAndElementOf("the padding value", Operand(op, 1), {}, operand);
  for (const size_t i : {2, 3, 4}) RequireIndexVector("each list of paddings", Operand(op, i), operand.rank());
  RequireResultOfRank(op, operand.rank());
}

void Reshape(const Op& op) {
  const Type& operand = Operand(op, 0);
  RequireElementOf("the result", op.type(), operand);
  if (operand.is_static() && op.type().is_static() && operand.element_count() != op.type().element_count()) {
    throw InvalidArgument("the result must have as many elements as {}, got {}", operand, op.type());
  }
}

void DynamicReshape(const Op& op) {
  RequireIndexVector("the shape", Operand(op, 1), op.type().rank());
  Reshape(op);
}

void Reverse(const Op& op) {
  DimensionsAttribute(op, "dimensions", Operand(op, 0).rank());
  RequireMovedResult(op, Operand(op, 0).dims());
}

void Transpose(const Op& op) {
  const Type& operand = Operand(op, 0);
  const Dims& permutation = DimensionsAttribute(op, "permutation", operand.rank());
  RequireCount("entries in the permutation", permutation.size(), operand.rank());
  RequireMovedResult(op, SizesAt(operand.dims(), permutation));
}

void Slice(const Op& op) {
  const Type& operand = Operand(op, 0);
  const Dims& starts = SizesAttribute(op, "start_indices", operand.rank(), 0);
  const Dims& limits = SizesAttribute(op, "limit_indices", operand.rank(), 0);
  const Dims& strides = SizesAttribute(op, "strides", operand.rank(), 1);
  Dims shape;
  for (int i = 0; i < operand.rank(); ++i) {
    RequireAtMost("a start index", starts[i], limits[i]);
    RequireAtMost("a limit index", limits[i], operand.dim(i));
    shape.push_back(CeilDiv(limits[i] - starts[i], strides[i]));
  }
  RequireMovedResult(op, shape);
}

void RealDynamicSlice(const Op& op) {
  const int rank = Operand(op, 0).rank();
  for (const size_t i : {1, 2, 3}) RequireIndexVector("each list of indices", Operand(op, i), rank);
  RequireResultOfRank(op, rank);
}

// The operands from `first` on are one scalar for each of operand 0's dimensions.
void RequireStartIndices(const Op& op, size_t first) {
  RequireAtLeast("the number of operands", std::ssize(op.operands), static_cast<int64_t>(first));
  const std::span<Value* const> indices = std::span(op.operands).subspan(first);
  RequireCount("start indices", indices.size(), Operand(op, 0).rank());
  for (const Value* index : indices) {
    RequireKind("each start index", index->type, kIntegers);
    RequireScalar("each start index", index->type, indices[0]->type.element());
  }
}

void DynamicSlice(const Op& op) {
  RequireStartIndices(op, 1);
  const Type& operand = Operand(op, 0);
  const Dims& sizes = SizesAttribute(op, "slice_sizes", operand.rank(), 0);
  for (int i = 0; i < operand.rank(); ++i) RequireAtMost("a slice's size", sizes[i], operand.dim(i));
  RequireMovedResult(op, sizes);
}

void DynamicUpdateSlice(const Op& op) {
  RequireStartIndices(op, 2);
  const Type& operand = Operand(op, 0);
  const Type& update = Operand(op, 1);
  RequireRank("the update", update, operand.rank());
  RequireElementOf("the update", update, operand);
  for (int i = 0; i < operand.rank(); ++i) RequireAtMost("an update's size", update.dim(i), operand.dim(i));
  RequireMovedResult(op, operand.dims());
}

void GetDimensionSize(const Op& op) {
  DimensionAttribute(op, "dimension", Operand(op, 0).rank());
  RequireScalar("the result", op.type(), ElementType::kI32);
}

void SetDimensionSize(const Op& op) {
  Dims shape = Operand(op, 0).dims();
  shape[DimensionAttribute(op, "dimension", std::ssize(shape))] = kUnknownDim;
  RequireScalar("the size", Operand(op, 1), ElementType::kI32);
  RequireMovedResult(op, shape);
}

void Rng(const Op& op) {
  const bool is_normal = EnumAttribute(op, "rng_distribution", {"UNIFORM", "NORMAL"}) == "NORMAL";
  RequireKind("the result", op.type(), is_normal ? kFloats : kBools | kIntegers | kFloats);
  for (const size_t i : {0, 1}) RequireShapeAndElementOf("each parameter", Operand(op, i), {}, op.type());
  RequireIndexVector("the shape", Operand(op, 2), op.type().rank());
}

void RngBitGenerator(const Op& op) {
  const std::string& algorithm = EnumAttribute(op, "rng_algorithm", {"DEFAULT", "THREE_FRY", "PHILOX"});
  const Type& state = Operand(op, 0);
  RequireIndexVector("the state", state, kUnknownDim);
  // A key and a counter of 64 bits each; Philox may have a counter twice as long.
  if (state.is_static() && state.byte_size() < 16) {
    throw InvalidArgument("the state of {} must have at least 128 bits, got {}", algorithm, state);
  }
  RequireSameType("the new state", Result(op, 0), state);
  RequireKind("the output", Result(op, 1), kIntegers | kFloats);
}

using enum OpKind;
constexpr Rule kRules[] = {
    {kBroadcast, Broadcast},
    {kBroadcastInDim, BroadcastInDim},
    {kConcatenate, Concatenate},
    {kConstant, Constant},
    {kDynamicBroadcastInDim, DynamicBroadcastInDim},
    {kDynamicIota, DynamicIota},
    {kDynamicPad, DynamicPad},
    {kDynamicReshape, DynamicReshape},
    {kDynamicSlice, DynamicSlice},
    {kDynamicUpdateSlice, DynamicUpdateSlice},
    {kGetDimensionSize, GetDimensionSize},
    {kIota, Iota},
    {kPad, Pad},
    {kRealDynamicSlice, RealDynamicSlice},
    {kReshape, Reshape},
    {kReverse, Reverse},
    {kRng, Rng},
    {kRngBitGenerator, RngBitGenerator},
    {kSetDimensionSize, SetDimensionSize},
    {kSlice, Slice},
    {kTranspose, Transpose},
};

}  // namespace

std::span<const Rule> ShapeRules() { return kRules; }

}  // namespace berth::verify
