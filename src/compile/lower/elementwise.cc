// The elementwise ops that the core does not have as they are.
#include <cmath>

#include "base/error.h"
#include "compile/core/scalar_ops.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

using enum OpKind;
using enum ElementType;

Expr AsUnsigned(Expr x) { return x.Bitcast(UnsignedType(BitWidth(x.element()))); }
Expr AsSigned(Expr x) { return x.Bitcast(SignedType(BitWidth(x.element()))); }

Expr Compare(const Op& op, Expr a, Expr b) {
  if (IsFloat(a.element()) && op.attributes.String("compare_type") == "TOTALORDER") {
    a = TotalOrderKey(a);
    b = TotalOrderKey(b);
  }
  const std::string& direction = op.attributes.String("comparison_direction");
  if (direction == "EQ") return Equal(a, b);
  if (direction == "NE") return NotEqual(a, b);
  if (direction == "LT") return a < b;
  if (direction == "LE") return a <= b;
  return direction == "GT" ? a > b : a >= b;
}

Expr Sign(Expr x) {
  if (IsComplex(x.element())) return x.Apply(kSign);
  // Zeros of either sign and NaN are their own sign.
  return Select(x > 0, 1, IsUnsigned(x.element()) ? x : Select(x < 0, -1, x));
}

// The two kinds of rounding differ only on a tie that went towards zero.
Expr RoundAwayFromZero(Expr value) {
  const Expr x = value.Convert(WideType(value.element()));
  const Expr to_even = x.Apply(kRoundNearestEven);
  return Select(Equal(Abs(x) - Abs(to_even), 0.5), x + (x - to_even), to_even).Convert(value.element());
}

// Rounds as if the float had only so many bits of exponent and mantissa.
Expr ReducePrecision(Expr value, int64_t exponent_bits, int64_t mantissa_bits) {
  const Expr x = value.Convert(WideType(value.element()));
  const int own_mantissa_bits = x.element() == kF64 ? 52 : 23;
  const int own_exponent_bits = BitWidth(x.element()) - 1 - own_mantissa_bits;
  Expr bits = AsUnsigned(x);
  if (mantissa_bits < own_mantissa_bits) {
    // Adding just under half of the last kept bit, and that bit itself, rounds to nearest with ties to even.
    const int64_t dropped = own_mantissa_bits - mantissa_bits;
    const uint64_t last_bit = uint64_t{1} << dropped;
    bits = (bits + (last_bit / 2 - 1) + ((bits >> dropped) & 1)) & ~(last_bit - 1);
  }
  Expr rounded = bits.Bitcast(x.element());
  if (exponent_bits < own_exponent_bits) {
    const int bias = (1 << (exponent_bits - 1)) - 1;
    const Expr magnitude = Abs(rounded);
    const Expr signed_zero = (bits & (uint64_t{1} << (BitWidth(x.element()) - 1))).Bitcast(x.element());
    rounded = Select(magnitude >= std::ldexp(1.0, bias + 1), rounded * HUGE_VAL, rounded);
    rounded = Select(magnitude < std::ldexp(1.0, 1 - bias), signed_zero, rounded);
  }
  // A format without a mantissa has no NaN.
  return Select(IsNan(x), mantissa_bits == 0 ? x.Like(HUGE_VAL) : x, rounded).Convert(value.element());
}

// Between widths, the narrow elements are the wide one's bits from the lowest up.
Value* Bitcast(Expr x, ElementType type) {
  Builder& builder = x.builder();
  const int from_bits = BitWidth(x.element());
  const int to_bits = BitWidth(type);
  const int rank = x.type().rank();
  if (from_bits == to_bits) return x.Bitcast(type);
  // No integer is as wide as complex<f64>, so its halves are cast one by one.
  if (x.element() == kC128) {
    const auto half = [&](OpKind part) {
      return builder.Reshape(Bitcast(x.Apply(part), type), Concatenated(x.type().dims(), {64 / to_bits}));
    };
    return builder.Concatenate({half(kReal), half(kImag)}, rank);
  }
  if (type == kC128) {
    const int64_t count = 64 / from_bits;
    const auto half = [&](int64_t index) {
      Value* part = Bitcast(x.Like(builder.Slice(x, rank - 1, index * count, count)), kF64);
      return builder.Reshape(part, Picked(x.type().dims(), Sequence(rank - 1)));
    };
    return builder.Apply(kComplex, {half(0), half(1)});
  }

  const auto unsigned_of = [](ElementType element) {
    return element == kBool ? kBool : UnsignedType(BitWidth(element));
  };
  const Expr bits = x.Bitcast(unsigned_of(x.element()));
  if (from_bits > to_bits) {
    const Dims dims = Concatenated(x.type().dims(), {from_bits / to_bits});
    const Expr shifts = x.Like(builder.Iota(bits.element(), dims, rank)) * to_bits;
    const Expr parts =
        (x.Like(builder.Broadcast(bits, dims, Sequence(rank))) >> shifts) & ((int64_t{1} << to_bits) - 1);
    return parts.Convert(unsigned_of(type)).Bitcast(type);
  }
  const Expr shifts = x.Like(builder.Iota(unsigned_of(type), x.type().dims(), rank - 1)) * from_bits;
  return builder.Bitcast(builder.Fold(kOr, bits.Convert(unsigned_of(type)) << shifts, {rank - 1}), type);
}

}  // namespace

Expr TotalOrderKey(Expr value) {
  const ElementType type = value.element();
  if (type == kBool || IsUnsigned(type)) return value;
  // Widening keeps the order, and f6 has no integer of its own width.
  if (BitWidth(type) == 6 || type == kF8E8M0FNU) return TotalOrderKey(value.Convert(kF32));
  const int sign_position = BitWidth(type) - 1;
  const Expr sign_flipped = AsUnsigned(value) ^ (uint64_t{1} << sign_position);
  if (IsSigned(type)) return sign_flipped;
  // Negative floats count down as their bits count up, so their other bits are flipped too.
  return sign_flipped ^ (AsUnsigned(AsSigned(value) >> sign_position) >> 1);
}

Values LowerElementwise(Lowering& lowering, const Op& op, const Values& operands) {
  const Expr a = lowering.Wrap(operands.front());
  const Expr b = lowering.Wrap(operands.back());
  const ElementType type = a.element();
  switch (op.kind) {
    case kClamp:
      return {Min(Max(lowering.Wrap(operands[1]), a), b)};
    case kCompare:
      return {Compare(op, a, b)};
    case kConvert:
      return {a.Convert(op.type().element())};
    case kCountLeadingZeros:
      return {(AsUnsigned(a).Apply(op.kind) - (BitWidth(WideType(type)) - BitWidth(type))).Bitcast(type)};
    case kImag:
      return {IsComplex(type) ? a.Apply(kImag) : lowering.builder().Zeros(a.type())};
    case kIsFinite:
      return {Abs(a.Convert(WideType(type))) < HUGE_VAL};
    case kNot:
      return {~a};
    case kPopcnt:
      return {AsUnsigned(a).Apply(op.kind).Bitcast(type)};
    case kReal:
      return {IsComplex(type) ? a.Apply(kReal) : a};
    case kReducePrecision:
      return {ReducePrecision(a, op.attributes.Int("exponent_bits"), op.attributes.Int("mantissa_bits"))};
    case kRoundNearestAfz:
      return {RoundAwayFromZero(a)};
    case kShiftRightArithmetic:
      return {(AsSigned(a) >> AsSigned(b)).Bitcast(type)};
    case kShiftRightLogical:
      return {(AsUnsigned(a) >> AsUnsigned(b)).Bitcast(type)};
    case kSign:
      return {Sign(a)};
    default:
      return {lowering.builder().Apply(op.kind, operands)};
  }
}

Values LowerBitcast(Lowering& lowering, const Op& op, const Values& operands) {
  return {Bitcast(lowering.Wrap(operands[0]), op.type().element())};
}

}  // namespace berth
