// Quantized tensors are lowered to the integers that store them. An op that computes with them dequantizes its
// operands, works on floats and quantizes its results, as the specification defines it; fusion joins the three.
#include "base/error.h"
#include "compile/core/scalar_ops.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

using enum OpKind;
using enum ElementType;

// The one number of a tensor, or one for each index along the quantized axis, spread over the shape of `value`.
template <typename Number>
Expr Parameter(Expr value, const Quantization& quantization, const std::vector<Number>& numbers, ElementType type) {
  const size_t width = ByteWidth(type);
  std::vector<std::byte> bytes(numbers.size() * width);
  for (size_t i = 0; i < numbers.size(); ++i) {
    Scalar::FromDouble(type, static_cast<double>(numbers[i])).Store(&bytes[i * width]);
  }
  Builder& builder = value.builder();
  const Dims dims = quantization.axis ? Dims{std::ssize(numbers)} : Dims{};
  Value* constant = builder.Constant(Literal(Type(type, dims), std::move(bytes)));
  return value.Like(builder.Broadcast(constant, value.type().dims(), {quantization.axis.value_or(0)}));
}

Expr Dequantize(Expr stored, const Type& type) {
  const Quantization* quantization = type.quantization();
  if (quantization == nullptr) return stored;
  const ElementType integer = BitWidth(type.element()) < 32 ? kI32 : kI64;
  const Expr steps = stored.Convert(integer) - Parameter(stored, *quantization, quantization->zero_points, integer);
  const ElementType wide = WideType(quantization->expressed);
  const Expr value = steps.Convert(wide) * Parameter(stored, *quantization, quantization->scales, wide);
  return value.Convert(quantization->expressed);
}

Expr Quantize(Expr value, const Type& type) {
  const Quantization* quantization = type.quantization();
  if (quantization == nullptr) return value;
  const ElementType wide = WideType(quantization->expressed);
  const Expr steps = value.Convert(wide) / Parameter(value, *quantization, quantization->scales, wide) +
                     Parameter(value, *quantization, quantization->zero_points, wide);
  const Expr clamped = Min(Max(steps, quantization->storage_min), quantization->storage_max);
  return clamped.Apply(kRoundNearestEven).Convert(type.element());
}

Type ExpressedType(const Type& type) {
  return type.quantization() == nullptr ? type : type.WithElement(type.quantization()->expressed);
}

// Whether the op works on the numbers that its elements stand for, and does not just move or compare their bits.
bool Computes(const Op& op) {
  switch (op.kind) {
    case kBitcastConvert:
      return false;
    case kSelect:
      return op.operands[1]->type != op.type() || op.operands[2]->type != op.type();
    case kBatchNormGrad:
    case kBatchNormInference:
    case kBatchNormTraining:
    case kCholesky:
    case kConvolution:
    case kDot:
    case kDotGeneral:
    case kDynamicConv:
    case kEinsum:
    case kTriangularSolve:
    case kUnaryEinsum:
      return true;
    default:
      return HasTrait(op.kind, kElementwise);
  }
}

bool IsQuantized(const Value* value) { return value->type.quantization() != nullptr; }

// A body may accumulate in another quantized type than that of the elements which it is given.
Values RequantizeForBody(Lowering& lowering, const Op& op, Values operands) {
  const Values& arguments = op.regions.back().arguments;
  const size_t count = op.results.size();
  for (size_t i = 0; i < 2 * count; ++i) {
    // Scatter has its indices between the inputs and the updates; select_and_scatter starts with what it selects from.
    const bool is_shifted = op.kind == kSelectAndScatter || (op.kind == kScatter && i >= count);
    const size_t position = is_shifted ? i + 1 : i;
    const Type& given = op.operands[position]->type;
    const Type& wanted = arguments[i]->type;
    if (given.quantization() == nullptr || given.WithDims({}) == wanted) continue;
    operands[position] = Quantize(Dequantize(lowering.Wrap(operands[position]), given), wanted);
  }
  return operands;
}

}  // namespace

bool HasQuantizedValues(const Op& op) {
  return std::ranges::any_of(op.operands, IsQuantized) || std::ranges::any_of(op.results, IsQuantized);
}

Values LowerQuantized(LowerFunction& lower, Lowering& lowering, const Op& op, const Values& operands) {
  if (op.kind == kConstant) {
    const Literal& literal = op.attributes.Tensor("value");
    return {lowering.builder().Constant(literal.WithType(Type(op.type().element(), op.type().dims())))};
  }
  if (op.kind == kIota || op.kind == kDynamicIota) {
    const Values counted = lowering.LowerStandIn(op.kind, operands, {ExpressedType(op.type())}, op.attributes);
    return {Quantize(lowering.Wrap(counted[0]), op.type())};
  }
  if (op.kind == kReduce || op.kind == kReduceWindow || op.kind == kScatter || op.kind == kSelectAndScatter) {
    return lower(lowering, op, RequantizeForBody(lowering, op, operands));
  }
  if (!Computes(op)) return lower(lowering, op, operands);

  Values values;
  for (size_t i = 0; i < operands.size(); ++i) {
    values.push_back(Dequantize(lowering.Wrap(operands[i]), op.operands[i]->type));
  }
  if (op.kind != kUniformQuantize && op.kind != kUniformDequantize) {
    std::vector<Type> types;
    for (const Value* result : op.results) types.push_back(ExpressedType(result->type));
    Function scratch;
    values = lower(lowering, *scratch.NewOp(op.kind, values, types, op.attributes), values);
  }
  for (size_t i = 0; i < values.size(); ++i) values[i] = Quantize(lowering.Wrap(values[i]), op.results[i]->type);
  return values;
}

}  // namespace berth
