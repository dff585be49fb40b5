// Arithmetic, logic, comparisons and selects on vectors.
#include <bit>

#include "backends/cpu/simd/tile_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/arithmetic.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/combiners-inl.h"

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

using enum OpKind;

template <class D>
inline constexpr int kLaneBits = sizeof(hn::TFromD<D>) * 8;

template <class D, class V>
HWY_INLINE V ZeroIfShiftedOut(D d, V shifted, V count) {
  return hn::IfThenElseZero(hn::Lt(count, hn::Set(d, kLaneBits<D>)), shifted);
}

template <class D, class V>
HWY_INLINE V ShiftRightArithmetic(D d, V value, V count) {
  const hn::RebindToSigned<D> signed_d;
  const V limited = hn::Min(count, hn::Set(d, kLaneBits<D> - 1));
  return hn::BitCast(d, hn::BitCast(signed_d, value) >> hn::BitCast(signed_d, limited));
}

template <class V, class M>
HWY_INLINE auto MaskToBools(M mask) {
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> bits_d;
  return Resize(hn::Rebind<uint8_t, decltype(d)>(),
                hn::IfThenElseZero(hn::RebindMask(bits_d, mask), hn::Set(bits_d, 1)));
}

template <class V>
HWY_INLINE auto IsAtMost(V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::Le(a, b);
  } else {
    return hn::Not(hn::Lt(b, a));
  }
}

// A double holds a 32-bit quotient closely enough for it to be rounded down exactly. Unsigned numbers are shifted by
// 2^31 on the way, since only signed ones convert.
template <class D, class V>
HWY_INLINE V DivideHalf(D d, V a, V b) {
  const hn::Rebind<double, D> doubles;
  const hn::RebindToSigned<D> signed_d;
  constexpr bool kIsSigned = hwy::IsSigned<hn::TFromD<D>>();
  const V flip = hn::Set(d, kIsSigned ? 0 : 0x80000000);
  const auto shift = hn::Set(doubles, kIsSigned ? 0 : 0x1p31);
  const auto dividend = hn::Add(hn::PromoteTo(doubles, hn::BitCast(signed_d, hn::Xor(a, flip))), shift);
  const auto divisor = hn::Add(hn::PromoteTo(doubles, hn::BitCast(signed_d, hn::Xor(b, flip))), shift);
  const auto quotient = hn::Sub(hn::Trunc(hn::Div(dividend, divisor)), shift);
  return hn::Xor(hn::BitCast(d, hn::DemoteTo(signed_d, quotient)), flip);
}

template <class D, class V>
HWY_INLINE V Divide32(D d, V a, V b) {
  const hn::Half<D> half;
  V quotient = hn::Combine(d, DivideHalf(half, hn::UpperHalf(half, a), hn::UpperHalf(half, b)),
                           DivideHalf(half, hn::LowerHalf(half, a), hn::LowerHalf(half, b)));
  const V all_ones = hn::Not(hn::Zero(d));
  if constexpr (hwy::IsSigned<hn::TFromD<D>>()) quotient = hn::IfThenElse(hn::Eq(b, all_ones), hn::Neg(a), quotient);
  return hn::IfThenElse(hn::Eq(b, hn::Zero(d)), all_ones, quotient);
}

// Division by one number as a multiplication, by Granlund and Montgomery's method.
template <class D>
class Divisor {
 public:
  using V = hn::Vec<D>;

  // For a divisor of 2 or more.
  explicit Divisor(uint32_t divisor)
      : bits_(std::bit_width(divisor - 1)), factor_((((uint64_t{1} << bits_) - divisor) << 32) / divisor + 1) {}

  HWY_INLINE V Quotient(V dividend) const {
    const D d;
    const hn::RepartitionToWide<D> wide;
    const V odd_lanes = hn::BitCast(d, hn::ShiftRight<32>(hn::BitCast(wide, dividend)));
    const auto even = hn::ShiftRight<32>(hn::MulEven(dividend, hn::Set(d, factor_)));
    const V high = hn::OddEven(hn::BitCast(d, hn::MulEven(odd_lanes, hn::Set(d, factor_))), hn::BitCast(d, even));
    return hn::ShiftRightSame(hn::Add(high, hn::ShiftRight<1>(hn::Sub(dividend, high))), bits_ - 1);
  }

 private:
  int bits_;
  uint32_t factor_;
};

template <class General, bool kIsRemainder, typename T>
void DivideTile(const Instruction& instruction, const Frame& frame) {
  const TileOperand& divisors = instruction.inputs[1];
  const T divisor = *reinterpret_cast<const T*>(frame.Address(divisors));
  if (divisors.column_stride != 0 || divisors.row_stride != 0 || divisor < 2) {
    return Map<General, T, T, T>(instruction, frame);
  }
  const hn::ScalableTag<T> d;
  const hn::RebindToUnsigned<decltype(d)> unsigned_d;
  const Divisor<hn::ScalableTag<uint32_t>> by(divisor);
  const auto divide = [&](auto /*lanes*/, auto a) HWY_ATTR {
    auto sign = hn::Zero(d);
    if constexpr (hwy::IsSigned<T>()) sign = hn::BroadcastSignBit(a);
    const auto magnitude = hn::BitCast(d, by.Quotient(hn::BitCast(unsigned_d, hn::Sub(hn::Xor(a, sign), sign))));
    const auto quotient = hn::Sub(hn::Xor(magnitude, sign), sign);
    return kIsRemainder ? hn::Sub(a, hn::Mul(quotient, hn::Set(d, divisor))) : quotient;
  };
  MapRows<false>(instruction, frame, divide, d, Reader<hn::ScalableTag<T>>(instruction.inputs[0], frame));
}

BERTH_VECTOR_OP(Divide32Op, CostlyOp, (D d, V a, V b), Divide32(d, a, b))
BERTH_VECTOR_OP(Remainder32Op, CostlyOp, (D d, V a, V b), hn::Sub(a, hn::Mul(Divide32(d, a, b), b)))
BERTH_VECTOR_OP(AbsOp, CheapOp, (D, V a), hn::Abs(a))
BERTH_VECTOR_OP(CeilOp, CheapOp, (D, V a), hn::Ceil(a))
BERTH_VECTOR_OP(DivideOp, CheapOp, (D, V a, V b), hn::Div(a, b))
BERTH_VECTOR_OP(FloorOp, CheapOp, (D, V a), hn::Floor(a))
BERTH_VECTOR_OP(NegateFloatOp, CheapOp, (D, V a), hn::Neg(a))
BERTH_VECTOR_OP(NegateIntegerOp, CheapOp, (D d, V a), hn::Sub(hn::Zero(d), a))
BERTH_VECTOR_OP(PopcntOp, CostlyOp, (D, V a), hn::PopulationCount(a))
BERTH_VECTOR_OP(RoundOp, CheapOp, (D, V a), hn::Round(a))
BERTH_VECTOR_OP(SqrtOp, CostlyOp, (D, V a), hn::Sqrt(a))
BERTH_VECTOR_OP(SubtractOp, CheapOp, (D, V a, V b), hn::Sub(a, b))

// The count of a rotation is a constant between 1 and the width less 1.
BERTH_VECTOR_OP(RotateLeftOp, CheapOp, (D d, V a, V b), hn::Or(a << b, a >> hn::Sub(hn::Set(d, kLaneBits<D>), b)))
BERTH_VECTOR_OP(ShiftLeftOp, CheapOp, (D d, V a, V b), ZeroIfShiftedOut(d, a << b, b))
BERTH_VECTOR_OP(ShiftRightLogicalOp, CheapOp, (D d, V a, V b), ZeroIfShiftedOut(d, a >> b, b))
BERTH_VECTOR_OP(ShiftRightArithmeticOp, CheapOp, (D d, V a, V b), ShiftRightArithmetic(d, a, b))

BERTH_VECTOR_OP(EqualOp, CheapOp, (D, V a, V b), MaskToBools<V>(hn::Eq(a, b)))
BERTH_VECTOR_OP(NotEqualOp, CheapOp, (D, V a, V b), MaskToBools<V>(hn::Not(hn::Eq(a, b))))
BERTH_VECTOR_OP(LessOp, CheapOp, (D, V a, V b), MaskToBools<V>(hn::Lt(a, b)))
BERTH_VECTOR_OP(LessEqualOp, CheapOp, (D, V a, V b), MaskToBools<V>(IsAtMost(a, b)))

struct SelectOp : CheapOp {
  template <class D, class Bools, class V>
  static HWY_INLINE V Apply(D d, Bools condition, V if_true, V if_false) {
    return hn::IfThenElse(hn::Eq(Resize(d, condition), hn::Zero(d)), if_false, if_true);
  }
};

template <class Op, typename T>
constexpr TileFunction kUnary = Map<Op, T, T>;
template <class Op, typename T>
constexpr TileFunction kBinary = Map<Op, T, T, T>;
template <class Op, typename T>
constexpr TileFunction kComparison = Map<Op, uint8_t, T, T>;

// clang-format off
template <typename T>
TileFunction FindOrdering(OpKind op) {
  switch (op) {
    case kLess:      return kComparison<LessOp, T>;
    case kLessEqual: return kComparison<LessEqualOp, T>;
    case kMaximum:   return kBinary<MaximumOp, T>;
    case kMinimum:   return kBinary<MinimumOp, T>;
    default:         return nullptr;
  }
}

template <typename T>
TileFunction FindRingOp(OpKind op) {
  switch (op) {
    case kAdd:      return kBinary<AddOp, T>;
    case kEqual:    return kComparison<EqualOp, T>;
    case kMultiply: return kBinary<MultiplyOp, T>;
    case kNotEqual: return kComparison<NotEqualOp, T>;
    case kSubtract: return kBinary<SubtractOp, T>;
    default:        return FindOrdering<T>(op);
  }
}

template <typename T>
TileFunction FindFloatOp(OpKind op) {
  switch (op) {
    case kAbs:              return kUnary<AbsOp, T>;
    case kCeil:             return kUnary<CeilOp, T>;
    case kDivide:           return kBinary<DivideOp, T>;
    case kFloor:            return kUnary<FloorOp, T>;
    case kMultiplyAdd:      return Map<MultiplyAddOp, T, T, T, T>;
    case kNegate:           return kUnary<NegateFloatOp, T>;
    case kRoundNearestEven: return kUnary<RoundOp, T>;
    case kSqrt:             return kUnary<SqrtOp, T>;
    default:                return FindRingOp<T>(op);
  }
}

template <typename T>
TileFunction FindLogicalOp(OpKind op) {
  switch (op) {
    case kAnd: return kBinary<AndOp, T>;
    case kOr:  return kBinary<OrOp, T>;
    case kXor: return kBinary<XorOp, T>;
    default:   return nullptr;
  }
}

template <typename T>
TileFunction FindUnsignedOp(OpKind op) {
  switch (op) {
    case kAnd:
    case kOr:
    case kXor:                  return FindLogicalOp<T>(op);
    case kNegate:               return kUnary<NegateIntegerOp, T>;
    case kPopcnt:               return kUnary<PopcntOp, T>;
    case kRotateLeft:           return kBinary<RotateLeftOp, T>;
    case kShiftLeft:            return kBinary<ShiftLeftOp, T>;
    case kShiftRightArithmetic: return kBinary<ShiftRightArithmeticOp, T>;
    case kShiftRightLogical:    return kBinary<ShiftRightLogicalOp, T>;
    default:                    return FindRingOp<T>(op);
  }
}
// clang-format on

// Only order and magnitude care about the sign.
template <typename T>
TileFunction FindSignedOp(OpKind op) {
  if (op == kAbs) return kUnary<AbsOp, T>;
  const TileFunction ordering = FindOrdering<T>(op);
  return ordering != nullptr ? ordering : FindUnsignedOp<hwy::MakeUnsigned<T>>(op);
}

template <typename T>
TileFunction FindDivision(OpKind op, ElementType type) {
  if (BitWidth(type) != 32) return nullptr;
  return op == kDivide ? DivideTile<Divide32Op, false, T> : DivideTile<Remainder32Op, true, T>;
}

TileFunction FindSelect(int element_bytes) {
  if (element_bytes == 1) return Map<SelectOp, uint8_t, uint8_t, uint8_t, uint8_t>;
  if (element_bytes == 2) return Map<SelectOp, uint16_t, uint8_t, uint16_t, uint16_t>;
  if (element_bytes == 4) return Map<SelectOp, uint32_t, uint8_t, uint32_t, uint32_t>;
  return Map<SelectOp, uint64_t, uint8_t, uint64_t, uint64_t>;
}

}  // namespace

TileFunction FindVectorOp(OpKind op, ElementType type) {
  if (op == kSelect) return FindSelect(ByteWidth(type));
  if (IsInteger(type) && (op == kDivide || op == kRemainder)) {
    return IsSigned(type) ? FindDivision<int32_t>(op, type) : FindDivision<uint32_t>(op, type);
  }
  // clang-format off
  switch (type) {
    case ElementType::kBool: return FindLogicalOp<uint8_t>(op);
    case ElementType::kI32:  return FindSignedOp<int32_t>(op);
    case ElementType::kI64:  return FindSignedOp<int64_t>(op);
    case ElementType::kU32:  return FindUnsignedOp<uint32_t>(op);
    case ElementType::kU64:  return FindUnsignedOp<uint64_t>(op);
    case ElementType::kF32:  return FindFloatOp<float>(op);
    case ElementType::kF64:  return FindFloatOp<double>(op);
    default:                 return nullptr;
  }
  // clang-format on
}

}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(FindVectorOp);
TileFunction FindVectorOp(OpKind op, ElementType type) { return HWY_DYNAMIC_DISPATCH(FindVectorOp)(op, type); }

}  // namespace berth::cpu
#endif
