// The rules for elementwise ops.
#include "ir/verify/checks.h"

namespace berth::verify {
namespace {

void RequireResultShape(const Op& op) {
  RequireShape("the result", op.type(), CommonShape("the operands", op.operands));
}

void RequireLikeOperands(const Op& op, unsigned kinds) {
  RequireKind("the operand", Operand(op, 0), kinds);
  for (const Value* operand : op.operands) RequireElementOf("each operand", operand->type, Operand(op, 0));
  RequireResultShape(op);
}

// The operands and the result are all of one type.
template <unsigned kKinds>
void Uniform(const Op& op) {
  RequireLikeOperands(op, kKinds);
  RequireElementOf("the result", op.type(), Operand(op, 0));
}

// A complex operand gives a real result.
template <unsigned kKinds>
void ToReal(const Op& op) {
  const ElementType element = Operand(op, 0).element();
  if (!IsComplex(element)) return Uniform<kKinds>(op);
  RequireResultShape(op);
  RequireElement("the result", op.type(), PartType(element));
}

void RequireScalarOrShape(std::string_view what, const Type& type, const Dims& shape) {
  if (type.rank() != 0) RequireShape(what, type, shape);
}

void Clamp(const Op& op) {
  const Type& operand = Operand(op, 1);
  for (const Value* bound : {op.operands[0], op.operands[2]}) {
    RequireScalarOrShape("a bound that is not a scalar", bound->type, operand.dims());
    RequireElementOf("each bound", bound->type, operand);
  }
  RequireShapeAndElementOf("the result", op.type(), operand.dims(), operand);
}

void Select(const Op& op) {
  const Dims shape = CommonShape("the two choices", std::span(op.operands).subspan(1));
  RequireElement("the predicate", Operand(op, 0), ElementType::kBool);
  RequireScalarOrShape("a predicate that is not a scalar", Operand(op, 0), shape);
  RequireElementOf("each choice", Operand(op, 2), Operand(op, 1));
  RequireShapeAndElementOf("the result", op.type(), shape, Operand(op, 1));
}

void Compare(const Op& op) {
  RequireLikeOperands(op, kAllKinds);
  RequireElement("the result", op.type(), ElementType::kBool);
  EnumAttribute(op, "comparison_direction", {"EQ", "NE", "GE", "GT", "LE", "LT"});
  // The specification ties this to the element type, but StableHLO's own top_k has TOTALORDER on integers.
  EnumAttribute(op, "compare_type", {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"});
}

void Complex(const Op& op) {
  RequireLikeOperands(op, kFloats);
  RequireKind("the result", op.type(), kComplexes);
  RequireElement("each operand", Operand(op, 0), PartType(op.type().element()));
}

void IsFinite(const Op& op) {
  RequireLikeOperands(op, kFloats);
  RequireElement("the result", op.type(), ElementType::kBool);
}

void ReducePrecision(const Op& op) {
  Uniform<kFloats>(op);
  SizeAttribute(op, "exponent_bits", 1);
  SizeAttribute(op, "mantissa_bits", 0);
}

ElementType ExpressedType(std::string_view what, const Type& type) {
  if (type.quantization() == nullptr) throw InvalidArgument("{} must be quantized, got {}", what, type);
  return type.quantization()->expressed;
}

void Quantize(const Op& op) {
  RequireLikeOperands(op, kFloats);
  const Type& operand = Operand(op, 0);
  const ElementType given = operand.quantization() != nullptr ? operand.quantization()->expressed : operand.element();
  if (ExpressedType("the result", op.type()) != given) {
    throw InvalidArgument("the result must express {}, got {}", given, op.type());
  }
}

void Dequantize(const Op& op) {
  RequireResultShape(op);
  RequireElement("the result", op.type(), ExpressedType("the operand", Operand(op, 0)));
}

void BitcastConvert(const Op& op) {
  const Type& operand = Operand(op, 0);
  const bool widens = BitWidth(operand.element()) < BitWidth(op.type().element());
  const Type& narrow = widens ? operand : op.type();
  const Type& wide = widens ? op.type() : operand;
  const int narrow_bits = BitWidth(narrow.element());
  const int wide_bits = BitWidth(wide.element());
  if (IsComplex(narrow.element()) != IsComplex(wide.element()) || wide_bits % narrow_bits != 0) {
    throw InvalidArgument("the bits of {} cannot be read as {}", operand, op.type());
  }
  Dims shape = wide.dims();
  if (wide_bits != narrow_bits) shape.push_back(wide_bits / narrow_bits);
  RequireShape(widens ? "the operand" : "the result", narrow, shape);
}

using enum OpKind;
constexpr Rule kRules[] = {
    {kAbs, ToReal<kSignedIntegers | kInexact>},
    {kAdd, Uniform<kAllKinds>},
    {kAnd, Uniform<kBools | kIntegers>},
    {kAtan2, Uniform<kInexact>},
    {kBitcastConvert, BitcastConvert},
    {kCbrt, Uniform<kInexact>},
    {kCeil, Uniform<kFloats>},
    {kClamp, Clamp},
    {kCompare, Compare},
    {kComplex, Complex},
    {kConvert, RequireResultShape},
    {kCosine, Uniform<kInexact>},
    {kCountLeadingZeros, Uniform<kIntegers>},
    {kDivide, Uniform<kNumbers>},
    {kExponential, Uniform<kInexact>},
    {kExponentialMinusOne, Uniform<kInexact>},
    {kFloor, Uniform<kFloats>},
    {kImag, ToReal<kInexact>},
    {kIsFinite, IsFinite},
    {kLog, Uniform<kInexact>},
    {kLogPlusOne, Uniform<kInexact>},
    {kLogistic, Uniform<kInexact>},
    {kMaximum, Uniform<kAllKinds>},
    {kMinimum, Uniform<kAllKinds>},
    {kMultiply, Uniform<kAllKinds>},
    {kNegate, Uniform<kNumbers>},
    {kNot, Uniform<kBools | kIntegers>},
    {kOr, Uniform<kBools | kIntegers>},
    {kPopcnt, Uniform<kIntegers>},
    {kPower, Uniform<kNumbers>},
    {kReal, ToReal<kInexact>},
    {kReducePrecision, ReducePrecision},
    {kRemainder, Uniform<kNumbers>},
    {kRoundNearestAfz, Uniform<kFloats>},
    {kRoundNearestEven, Uniform<kFloats>},
    {kRsqrt, Uniform<kInexact>},
    {kSelect, Select},
    {kShiftLeft, Uniform<kIntegers>},
    {kShiftRightArithmetic, Uniform<kIntegers>},
    {kShiftRightLogical, Uniform<kIntegers>},
    {kSign, Uniform<kSignedIntegers | kInexact>},
    {kSine, Uniform<kInexact>},
    {kSqrt, Uniform<kInexact>},
    {kSubtract, Uniform<kNumbers>},
    {kTan, Uniform<kInexact>},
    {kTanh, Uniform<kInexact>},
    {kUniformDequantize, Dequantize},
    {kUniformQuantize, Quantize},
    {kXor, Uniform<kBools | kIntegers>},
};

}  // namespace

std::span<const Rule> ElementwiseRules() { return kRules; }

}  // namespace berth::verify
