#include "compile/core/scalar_ops.h"

#include <algorithm>
#include <array>
#include <bit>

namespace berth {
namespace {

using enum OpKind;

// Unlike std::fmax, a NaN wins, and +0 is greater than -0.
template <typename T>
T FloatMaximum(T a, T b, T /*unused*/ = 0) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  if (a == b) return std::signbit(a) ? b : a;
  return std::max(a, b);
}

template <typename T>
ScalarFunction<T> FindFloatFunction(OpKind op) {
  // clang-format off
  switch (op) {
    case kAbs:                 return [](T a, T, T) { return std::abs(a); };
    case kAdd:                 return [](T a, T b, T) { return a + b; };
    case kAtan2:               return [](T a, T b, T) { return std::atan2(a, b); };
    case kCbrt:                return [](T a, T, T) { return std::cbrt(a); };
    case kCeil:                return [](T a, T, T) { return std::ceil(a); };
    case kCosine:              return [](T a, T, T) { return std::cos(a); };
    case kDivide:              return [](T a, T b, T) { return a / b; };
    case kErf:                 return [](T a, T, T) { return std::erf(a); };
    case kExponential:         return [](T a, T, T) { return std::exp(a); };
    case kExponentialMinusOne: return [](T a, T, T) { return std::expm1(a); };
    case kFloor:               return [](T a, T, T) { return std::floor(a); };
    case kLog:                 return [](T a, T, T) { return std::log(a); };
    case kLogPlusOne:          return [](T a, T, T) { return std::log1p(a); };
    case kLogistic:            return [](T a, T, T) { return 1 / (1 + std::exp(-a)); };
    case kMaximum:             return FloatMaximum<T>;
    case kMinimum:             return [](T a, T b, T) { return -FloatMaximum(-a, -b); };
    case kMultiply:            return [](T a, T b, T) { return a * b; };
    case kMultiplyAdd:         return [](T a, T b, T c) { return std::fma(a, b, c); };
    case kNegate:              return [](T a, T, T) { return -a; };
    case kPower:               return [](T a, T b, T) { return std::pow(a, b); };
    case kRemainder:           return [](T a, T b, T) { return std::fmod(a, b); };
    case kRoundNearestEven:    return [](T a, T, T) { return std::rint(a); };
    case kRsqrt:               return [](T a, T, T) { return 1 / std::sqrt(a); };
    case kSine:                return [](T a, T, T) { return std::sin(a); };
    case kSqrt:                return [](T a, T, T) { return std::sqrt(a); };
    case kSubtract:            return [](T a, T b, T) { return a - b; };
    case kTan:                 return [](T a, T, T) { return std::tan(a); };
    case kTanh:                return [](T a, T, T) { return std::tanh(a); };
    default:                   return nullptr;
  }
  // clang-format on
}

// Integers wrap, which C++ promises only for the unsigned types.
template <typename T>
constexpr auto Unsigned(T value) {
  return static_cast<std::make_unsigned_t<T>>(value);
}

template <typename T>
constexpr T kBits = sizeof(T) * 8;

template <typename T>
bool DivisionOverflows(T a, T b) {
  return std::is_signed_v<T> && a == std::numeric_limits<T>::min() && b == static_cast<T>(-1);
}

// The specification leaves division by zero open; these give what XLA gives.
template <typename T>
T IntegerDivide(T a, T b, T /*unused*/) {
  if (b == 0) return static_cast<T>(-1);
  return DivisionOverflows(a, b) ? a : a / b;
}

template <typename T>
T IntegerRemainder(T a, T b, T /*unused*/) {
  if (b == 0) return a;
  return DivisionOverflows(a, b) ? 0 : a % b;
}

template <typename T>
T IntegerPower(T base, T exponent, T /*unused*/) {
  if constexpr (std::is_signed_v<T>) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
  }
  auto power = Unsigned(T{1});
  auto square = Unsigned(base);
  for (auto rest = Unsigned(exponent); rest != 0; rest >>= 1) {
    if ((rest & 1) != 0) power *= square;
    square *= square;
  }
  return power;
}

template <typename T>
T ShiftLeft(T a, T count, T /*unused*/) {
  return Unsigned(count) < kBits<T> ? Unsigned(a) << count : 0;
}

template <typename T>
T ShiftRightLogical(T a, T count, T /*unused*/) {
  return Unsigned(count) < kBits<T> ? Unsigned(a) >> count : 0;
}

template <typename T>
T ShiftRightArithmetic(T a, T count, T /*unused*/) {
  return static_cast<std::make_signed_t<T>>(a) >> std::min(Unsigned(count), Unsigned(kBits<T>) - 1);
}

template <typename T>
ScalarFunction<T> FindIntegerFunction(OpKind op) {
  // clang-format off
  switch (op) {
    case kAbs:                  return [](T a, T, T) -> T { return a > 0 || !std::is_signed_v<T> ? a : -Unsigned(a); };
    case kAdd:                  return [](T a, T b, T) -> T { return Unsigned(a) + Unsigned(b); };
    case kAnd:                  return [](T a, T b, T) -> T { return a & b; };
    case kCountLeadingZeros:    return [](T a, T, T) -> T { return std::countl_zero(Unsigned(a)); };
    case kDivide:               return IntegerDivide<T>;
    case kMaximum:              return [](T a, T b, T) -> T { return std::max(a, b); };
    case kMinimum:              return [](T a, T b, T) -> T { return std::min(a, b); };
    case kMultiply:             return [](T a, T b, T) -> T { return Unsigned(a) * Unsigned(b); };
    case kNegate:               return [](T a, T, T) -> T { return -Unsigned(a); };
    case kOr:                   return [](T a, T b, T) -> T { return a | b; };
    case kPopcnt:               return [](T a, T, T) -> T { return std::popcount(Unsigned(a)); };
    case kPower:                return IntegerPower<T>;
    case kRemainder:            return IntegerRemainder<T>;
    case kRotateLeft:           return [](T a, T b, T) -> T { return std::rotl(Unsigned(a), static_cast<int>(b)); };
    case kShiftLeft:            return ShiftLeft<T>;
    case kShiftRightArithmetic: return ShiftRightArithmetic<T>;
    case kShiftRightLogical:    return ShiftRightLogical<T>;
    case kSubtract:             return [](T a, T b, T) -> T { return Unsigned(a) - Unsigned(b); };
    case kXor:                  return [](T a, T b, T) -> T { return a ^ b; };
    default:                    return nullptr;
  }
  // clang-format on
}

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

template <typename T>
Scalar EvaluateAs(OpKind op, std::span<const Scalar> operands) {
  std::array<T, 3> values = {};
  for (size_t i = 0; i < operands.size(); ++i) values[i] = std::bit_cast<T>(static_cast<BitsOf<T>>(operands[i].bits()));
  const auto [a, b, c] = values;
  if (op == kEqual) return Scalar::FromInt(ElementType::kBool, a == b);
  if (op == kNotEqual) return Scalar::FromInt(ElementType::kBool, a != b);
  if (op == kLess) return Scalar::FromInt(ElementType::kBool, a < b);
  if (op == kLessEqual) return Scalar::FromInt(ElementType::kBool, a <= b);
  const ScalarFunction<T> function = FindScalarFunction<T>(op);
  BERTH_CHECK(function != nullptr);
  return Scalar::FromBits(operands[0].type(), std::bit_cast<BitsOf<T>>(function(a, b, c)));
}

}  // namespace

ElementType WideType(ElementType type) {
  if (IsWide(type)) return type;
  if (IsFloat(type)) return ElementType::kF32;
  return IsUnsigned(type) ? ElementType::kU32 : ElementType::kI32;
}

template <typename T>
ScalarFunction<T> FindScalarFunction(OpKind op) {
  if constexpr (std::is_floating_point_v<T>) {
    return FindFloatFunction<T>(op);
  } else {
    return FindIntegerFunction<T>(op);
  }
}

template ScalarFunction<int32_t> FindScalarFunction(OpKind);
template ScalarFunction<uint32_t> FindScalarFunction(OpKind);
template ScalarFunction<int64_t> FindScalarFunction(OpKind);
template ScalarFunction<uint64_t> FindScalarFunction(OpKind);
template ScalarFunction<float> FindScalarFunction(OpKind);
template ScalarFunction<double> FindScalarFunction(OpKind);

Scalar Evaluate(OpKind op, std::span<const Scalar> operands, ElementType result) {
  if (op == kConvert) return operands[0].ConvertTo(result);
  if (op == kBitcastConvert) return Scalar::FromBits(result, operands[0].bits());
  if (op == kSelect) return operands[0].bits() != 0 ? operands[1] : operands[2];
  if (operands[0].type() == ElementType::kBool) return EvaluateAs<uint32_t>(op, operands);
  return WithWideType(operands[0].type(), [&]<typename T>(T) { return EvaluateAs<T>(op, operands); });
}

Scalar Identity(OpKind combiner, ElementType type) {
  switch (combiner) {
    case kMultiply:
      return Scalar::FromInt(type, 1);
    case kMinimum:
      return Scalar::Highest(type);
    case kMaximum:
      return Scalar::Lowest(type);
    case kAnd:
      return Scalar::FromBits(type, ~uint64_t{0});
    default:
      return Scalar::FromInt(type, 0);
  }
}

}  // namespace berth
