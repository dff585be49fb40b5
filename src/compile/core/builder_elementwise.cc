// Elementwise ops: widening, constant folding, and the identities that leave every bit of the result as it was.
#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "compile/core/builder.h"
#include "compile/core/core_ops.h"
#include "compile/core/expr.h"
#include "compile/core/scalar_ops.h"

namespace berth {
namespace {

using enum OpKind;
using enum ElementType;

ElementType ResultElement(OpKind op, const Values& operands) {
  const ElementType type = operands.back()->type.element();
  if (IsComparison(op)) return kBool;
  if (op == kAbs || op == kReal || op == kImag) return PartType(type);
  if (op == kComplex) return type == kF32 ? kC64 : kC128;
  return type;
}

std::optional<Literal> FoldConstants(OpKind op, const Values& operands, const Type& type) {
  absl::InlinedVector<const Literal*, 3> literals;
  for (const Value* operand : operands) {
    literals.push_back(LiteralOf(operand));
    if (literals.back() == nullptr || IsComplex(operand->type.element())) return std::nullopt;
  }
  const int64_t count = std::ranges::all_of(literals, &Literal::is_splat) ? 1 : type.element_count();
  if (count > kMaxFoldedElements || IsComplex(type.element())) return std::nullopt;

  const int width = ByteWidth(type.element());
  std::vector<std::byte> bytes(count * width);
  absl::InlinedVector<Scalar, 3> elements(operands.size());
  for (int64_t position = 0; position < count; ++position) {
    for (size_t i = 0; i < literals.size(); ++i) elements[i] = literals[i]->at(position);
    Evaluate(op, elements, type.element()).Store(&bytes[position * width]);
  }
  return Literal(type, std::move(bytes));
}

// Dividing by such a number is exactly multiplying by its reciprocal.
bool IsPowerOfTwo(Scalar value) {
  int exponent = 0;
  return IsFloat(value.type()) && std::abs(std::frexp(value.AsDouble(), &exponent)) == 0.5 && std::abs(exponent) < 100;
}

// Whether x op `operand` is x for every x.
bool IsRightIdentity(OpKind op, const Value* operand) {
  const std::optional<Scalar> splat = SplatOf(operand);
  if (!splat) return false;
  switch (op) {
    case kAdd:  // -0 + 0 is +0, so only -0 leaves a float alone.
      return IsSplatOf(operand, -0.0);
    case kSubtract:
    case kShiftLeft:
    case kShiftRightLogical:
    case kShiftRightArithmetic:
      return splat->bits() == 0;
    case kDivide:
    case kPower:
      return IsSplatOf(operand, 1);
    case kMultiply:
    case kMinimum:
    case kMaximum:
    case kAnd:
    case kOr:
    case kXor:
      return *splat == Identity(op, splat->type());
    default:
      return false;
  }
}

// The value as an affine function of its coordinates, if it is an iota, a view of one, or a small constant.
std::optional<AffineIndex> AsCounting(Value* value) {
  if (!IsInteger(value->type.element())) return std::nullopt;
  if (const std::optional<Scalar> splat = SplatOf(value); splat && splat->AsInt() >= 0 && splat->AsInt() < INT32_MAX) {
    return AffineIndex{splat->AsInt(), Dims(value->type.rank(), 0)};
  }
  const Op* view = ProducedBy(value, kView);
  const Value* base = view != nullptr ? view->operands[0] : value;
  if (ProducedBy(base, kIota) == nullptr || base->type.element_count() > INT32_MAX) return std::nullopt;
  return view != nullptr ? LayoutOf(*view) : AffineIndex::Dense(value->type.dims());
}

}  // namespace

Value* Builder::Apply(OpKind op, Values operands) {
  const auto shaped = std::ranges::max_element(operands, {}, [](const Value* value) { return value->type.rank(); });
  const Dims& dims = (*shaped)->type.dims();
  for (Value*& operand : operands) {
    if (operand->type.rank() == 0) operand = Broadcast(operand, dims);
    if (operand->type.dims() != dims) {
      throw InvalidArgument("the operands' shapes must match, got {} and {}", ToString(operand->type.dims()),
                            ToString(dims));
    }
  }
  const ElementType type = operands.back()->type.element();
  const ElementType result = ResultElement(op, operands);
  if (op == kSelect || IsWide(type)) return EmitElementwise(op, operands, result);
  if (type == kBool) return ApplyToBools(op, operands);

  for (Value*& operand : operands) operand = Convert(operand, WideType(type));
  return Convert(Apply(op, operands), result);
}

// The core has and, or and xor on bools; everything else is written in those.
Value* Builder::ApplyToBools(OpKind op, const Values& operands) {
  const auto logical = [&](OpKind logical_op, Value* a, Value* b) {
    return EmitElementwise(logical_op, {a, b}, kBool);
  };
  const auto inverse = [&](Value* a) { return Apply(kXor, {a, Integer(kBool, 1)}); };
  Value* a = operands.front();
  Value* b = operands.back();
  switch (op) {
    case kAnd:
    case kMultiply:
    case kMinimum:
      return logical(kAnd, a, b);
    case kOr:
    case kAdd:
    case kMaximum:
      return logical(kOr, a, b);
    case kXor:
    case kNotEqual:
      return logical(kXor, a, b);
    case kEqual:
      return inverse(logical(kXor, a, b));
    case kLess:
      return logical(kAnd, inverse(a), b);
    case kLessEqual:
      return logical(kOr, inverse(a), b);
    default:
      throw InvalidArgument("{} is not defined on booleans", ShortName(op));
  }
}

// The core converts between two wide types, and between a narrow type and its own wide type. It also narrows f64
// directly, which through f32 would round twice.
Value* Builder::Convert(Value* value, ElementType type) {
  const ElementType from = value->type.element();
  if (from == type) return value;
  // Signed integers become floats in one instruction, and unsigned ones do not.
  if (!IsWide(from) && IsUnsigned(from) && IsFloat(type)) return Convert(Convert(value, kI32), type);
  if (!IsWide(from) && type != WideType(from)) return Convert(Convert(value, WideType(from)), type);
  if (type == kBool && IsComplex(from)) return Convert(Apply(kReal, {value}), type);
  if (type == kBool) return Apply(kNotEqual, {value, Number(from, 0)});
  if (IsWide(type) || from == WideType(type) || (from == kF64 && IsFloat(type))) {
    return EmitElementwise(kConvert, {value}, type);
  }
  Value* wide = Convert(value, WideType(type));
  if (IsInteger(type) && !IsInteger(from)) {
    wide = Apply(kMaximum, {wide, Splat(Scalar::Lowest(type).ConvertTo(WideType(type)))});
    wide = Apply(kMinimum, {wide, Splat(Scalar::Highest(type).ConvertTo(WideType(type)))});
  }
  return Convert(wide, type);
}

Value* Builder::Bitcast(Value* value, ElementType type) {
  if (const Op* earlier = ProducedBy(value, kBitcastConvert)) value = earlier->operands[0];
  return value->type.element() == type ? value : EmitElementwise(kBitcastConvert, {value}, type);
}

Value* Builder::EmitElementwise(OpKind op, const Values& operands, ElementType result) {
  const Type type = operands[0]->type.WithElement(result);
  if (type.element_count() == 0) return Zeros(type);
  if (const std::optional<Literal> folded = FoldConstants(op, operands, type)) return Constant(*folded);
  if (simplify_) {
    if (Value* simpler = SimplifyArithmetic(op, operands)) return simpler;
    if (Value* counting = SimplifyCounting(op, operands, result)) return counting;
    if (Value* decided = SimplifyByRanges(op, operands, type)) return decided;
    if (Value* smaller = ApplyBeforeBroadcast(op, operands, result)) return smaller;
  }
  return EmitOne(op, operands, type);
}

Value* Builder::SimplifyArithmetic(OpKind op, const Values& operands) {
  if (op == kSelect) {
    if (const std::optional<Scalar> condition = SplatOf(operands[0])) return operands[condition->bits() != 0 ? 1 : 2];
    return operands[1] == operands[2] ? operands[1] : nullptr;
  }
  if (operands.size() != 2) return nullptr;
  Value* a = operands[0];
  Value* b = operands[1];
  if (HasTrait(op, kCommutative) && SplatOf(a)) std::swap(a, b);
  const std::optional<Scalar> constant = SplatOf(b);
  if (!constant) return nullptr;

  if (IsRightIdentity(op, b)) return a;
  if (op == kPower && IsFloat(constant->type())) return SimplifyPower(a, constant->AsDouble());
  if ((op == kDivide || op == kRemainder) && IsUnsigned(constant->type()) && std::has_single_bit(constant->bits())) {
    if (op == kRemainder) return Apply(kAnd, {a, Integer(constant->type(), constant->AsInt() - 1)});
    return Apply(kShiftRightLogical, {a, Integer(constant->type(), std::countr_zero(constant->bits()))});
  }
  if (op == kDivide && IsPowerOfTwo(*constant)) {
    return Apply(kMultiply, {a, Number(constant->type(), 1 / constant->AsDouble())});
  }
  return nullptr;
}

// These stay within the error of the general power, and give what it does for zeros, infinities and negative numbers.
Value* Builder::SimplifyPower(Value* base, double exponent) {
  const Expr x(*this, base);
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == 4) return (x * x) * (x * x);
  if (exponent == -1) return 1 / x;
  if (exponent != 0.5 && exponent != -0.5 && exponent != 1.5) return nullptr;
  const Expr root = Select(Equal(x, -HUGE_VAL), HUGE_VAL, Abs(x.Apply(kSqrt)));
  if (exponent == 1.5) return root * Abs(x);
  return exponent < 0 ? 1 / root : root;
}

// Sums and multiples of iotas, such as the counters of JAX's random numbers, are views of one longer iota.
Value* Builder::SimplifyCounting(OpKind op, const Values& operands, ElementType result) {
  if (!IsInteger(result) || !IsWide(result) || operands.size() > 2) return nullptr;
  std::optional<AffineIndex> a = AsCounting(operands.front());
  std::optional<AffineIndex> b = a ? AsCounting(operands.back()) : std::nullopt;
  if (!b) return nullptr;
  const Dims& dims = operands[0]->type.dims();
  if (op == kMultiply && SplatOf(operands[0])) std::swap(a, b);
  const bool has_constant =
      SplatOf(operands[op == kMultiply && SplatOf(operands[0]) ? 0 : operands.size() - 1]).has_value();
  if (op == kShiftRightLogical && has_constant && b->offset >= 31) return Zeros(Type(result, dims));

  if (op == kAdd) {
    a->offset += b->offset;
    for (size_t i = 0; i < dims.size(); ++i) a->strides[i] += b->strides[i];
  } else if (op == kMultiply && has_constant) {
    a->offset *= b->offset;
    for (int64_t& stride : a->strides) stride *= b->offset;
  } else if (op != kConvert) {
    return nullptr;
  }
  const int64_t length = a->Highest(dims) + 1;
  if (length > INT32_MAX) return nullptr;
  return View(EmitOne(kIota, {}, Type(result, {std::max<int64_t>(length, 2)})), dims, *a);
}

// Where every operand repeats along a dimension so does the result, which is then computed once and broadcast.
Value* Builder::ApplyBeforeBroadcast(OpKind op, const Values& operands, ElementType result) {
  const Dims& dims = operands[0]->type.dims();
  Dims distinct_dims(dims.size(), 1);
  for (Value* operand : operands) {
    if (SplatOf(operand)) continue;
    const Op* view = ProducedBy(operand, kView);
    if (view == nullptr) return nullptr;
    const Dims& strides = view->attributes.Ints("strides");
    for (size_t i = 0; i < dims.size(); ++i) {
      if (strides[i] != 0) distinct_dims[i] = dims[i];
    }
  }
  if (distinct_dims == dims) return nullptr;

  Values distinct;
  for (Value* operand : operands) distinct.push_back(View(operand, distinct_dims, AffineIndex::Dense(dims)));
  AffineIndex repeated = AffineIndex::Dense(distinct_dims);
  for (size_t i = 0; i < dims.size(); ++i) {
    if (distinct_dims[i] == 1) repeated.strides[i] = 0;
  }
  return View(EmitElementwise(op, distinct, result), dims, repeated);
}

}  // namespace berth
