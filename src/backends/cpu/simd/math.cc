// Transcendental functions on vectors, within 3 units in the last place (4 for tan and atan2) over their whole domain,
// special values included. Most of Highway's own are valid only on part of it.
//
// The f32 polynomials are minimax fits of the relative error on the reduced range; the f64 ones are Taylor series.
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "backends/cpu/simd/tile_functions.h"
#include "compile/core/scalar_ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/math.cc"
#include <hwy/foreach_target.h>

// Highway compiles what follows once for each target.
#include <hwy/contrib/math/math-inl.h>

#include "backends/cpu/simd/combiners-inl.h"

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

// sign^(i + 1) / (first + step * i)!, for i from 0.
template <size_t kCount>
constexpr std::array<double, kCount> TaylorTerms(int first, int step, double sign) {
  std::array<double, kCount> terms = {};
  double term = 1;
  for (int i = 0, n = 1; i < static_cast<int>(kCount); ++i) {
    for (; n <= first + step * i; ++n) term /= n;
    terms[i] = term *= sign;
  }
  return terms;
}

template <typename T>
struct Tables;

template <>
struct Tables<float> {
  // (e^r - 1 - r) / r^2, (sin(r) / r - 1) / r^2 and (cos(r) - 1) / r^2; the last two in powers of r^2.
  static constexpr std::array kExp = {0.49999997F, 0.166665435F, 0.0416672006F, 0.00836658012F, 0.00138825097F};
  static constexpr std::array kSin = {-0.166666538F, 0.00833213143F, -0.000195108398F};
  static constexpr std::array kCos = {-0.5F, 0.0416666195F, -0.00138866785F, 2.43822524e-05F};
  static constexpr std::array kHalfPi = {1.57079637F, -4.37113883e-08F, -1.71512451e-15F};
  static constexpr float kLargestAngle = 1e5F;
  static constexpr float kExpLimit = 110;  // Beyond it, e^x is zero or infinite.
  static constexpr float kLargestExpm1 = 89;
};

template <>
struct Tables<double> {
  static constexpr std::array kExp = TaylorTerms<12>(2, 1, 1);
  static constexpr std::array kSin = TaylorTerms<8>(3, 2, -1);
  static constexpr std::array kCos = TaylorTerms<8>(2, 2, -1);
  static constexpr std::array kHalfPi = {1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33};
  static constexpr double kLargestAngle = 1e9;
  static constexpr double kExpLimit = 750;
  static constexpr double kLargestExpm1 = 710;
};

template <class D>
struct Math {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  using IntegerD = hn::RebindToSigned<D>;
  using Integers = hn::Vec<IntegerD>;
  using Table = Tables<T>;

  static constexpr int kMantissaBits = std::numeric_limits<T>::digits - 1;
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();
  // ln 2 in two parts, the first so short that its product with any exponent is exact.
  static constexpr T kLn2High = sizeof(T) == 4 ? 0x1.62e4p-1 : 0x1.62e42feep-1;
  static constexpr T kLn2Low = sizeof(T) == 4 ? 1.4286068203094173e-6 : 1.9082149292705877e-10;
  // e^-x is lost beside 1 from here on.
  static constexpr T kSaturation = 40;

  static HWY_INLINE V Splat(T value) { return hn::Set(D(), value); }
  static HWY_INLINE Integers Bits(V v) { return hn::BitCast(IntegerD(), v); }

  template <size_t kCount>
  static HWY_INLINE V Polynomial(V x, const std::array<T, kCount>& coefficients) {
    V sum = Splat(coefficients.back());
    HWY_UNROLL(16)
    for (size_t i = 2; i <= kCount; ++i) sum = hn::MulAdd(sum, x, Splat(coefficients[kCount - i]));
    return sum;
  }

  // These keep a NaN. On x86 so do Min and Max, where it is their second operand.
  static HWY_INLINE V AtMost(V x, T limit) {
    return HWY_ARCH_X86 ? hn::Min(Splat(limit), x) : hn::IfThenElse(hn::Gt(x, Splat(limit)), Splat(limit), x);
  }
  static HWY_INLINE V AtLeast(V x, T limit) {
    return HWY_ARCH_X86 ? hn::Max(Splat(limit), x) : hn::IfThenElse(hn::Lt(x, Splat(limit)), Splat(limit), x);
  }

  struct Rounded {
    V value;
    Integers integer;
  };
  // Adding a number this large leaves the nearest integer to x * scale in the low bits of the sum.
  static HWY_INLINE Rounded RoundProduct(V x, T scale) {
    const V shifter = Splat(T{3} * (int64_t{1} << (kMantissaBits - 1)));
    const V sum = hn::MulAdd(x, Splat(scale), shifter);
    return {hn::Sub(sum, shifter), hn::Sub(Bits(sum), Bits(shifter))};
  }

  // `factor` * 2^exponent, which must be a normal number.
  static HWY_INLINE V Scaled(V factor, Integers exponent) {
    return hn::BitCast(D(), hn::Add(Bits(factor), hn::ShiftLeft<kMantissaBits>(exponent)));
  }

  // e^x = 2^exponent * (1 + fraction).
  struct Exponential {
    Integers exponent;
    V fraction;
  };
  static HWY_INLINE Exponential SplitExp(V x) {
    const Rounded n = RoundProduct(x, std::numbers::log2e_v<T>);
    const V r = hn::NegMulAdd(n.value, Splat(kLn2Low), hn::NegMulAdd(n.value, Splat(kLn2High), x));
    return {n.integer, hn::MulAdd(hn::Mul(r, r), Polynomial(r, Table::kExp), r)};
  }

  // Scaling in two halves lets the result overflow and underflow by itself.
  static HWY_INLINE V Exp(V x) {
    const auto [exponent, fraction] = SplitExp(AtMost(AtLeast(x, -Table::kExpLimit), Table::kExpLimit));
    const Integers half = hn::ShiftRight<1>(exponent);
    const V scale = Scaled(Splat(1), half);
    return hn::Mul(hn::MulAdd(fraction, scale, scale), Scaled(Splat(1), hn::Sub(exponent, half)));
  }

  static HWY_INLINE V Expm1(V x) {
    const auto [exponent, fraction] = SplitExp(AtMost(AtLeast(x, -kSaturation), Table::kLargestExpm1));
    const V half_scale = Scaled(Splat(0.5), exponent);
    const V half = hn::MulAdd(fraction, half_scale, hn::Sub(half_scale, Splat(0.5)));
    return hn::IfThenElse(hn::Lt(hn::Abs(x), Splat(1e-20)), x, hn::Add(half, half));
  }

  // tanh |x| = (e^2|x| - 1) / (e^2|x| + 1).
  static HWY_INLINE V Tanh(V x) {
    const V magnitude = hn::Abs(x);
    const auto [exponent, fraction] = SplitExp(AtMost(hn::Add(magnitude, magnitude), kSaturation));
    const V scale = Scaled(Splat(1), exponent);
    const V below = hn::MulAdd(fraction, scale, hn::Sub(scale, Splat(1)));
    return hn::CopySignToAbs(hn::Div(below, hn::Add(below, Splat(2))), x);
  }

  static HWY_INLINE V Logistic(V x) { return hn::Div(Splat(1), hn::Add(Splat(1), Exp(hn::Neg(x)))); }

  // log(1 + f) - f, for |f| up to 1/3.
  static HWY_INLINE V LogRemainder(V f) {
    if constexpr (sizeof(T) == 4) {
      constexpr std::array kTerms = {-0.5F,        0.333332092F,  -0.249997169F, 0.20010747F,  -0.166823059F,
                                     0.140011609F, -0.121671557F, 0.14004758F,   -0.129489571F};
      return hn::Mul(hn::Mul(f, f), Polynomial(f, kTerms));
    } else {
      // With s = f / (2 + f), log(1 + f) = 2 atanh(s) and 2s = f - sf.
      constexpr std::array kTerms = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11, 2.0 / 13,
                                     2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23};
      const V s = hn::Div(f, hn::Add(Splat(2), f));
      const V square = hn::Mul(s, s);
      return hn::Mul(s, hn::MulSub(square, Polynomial(square, kTerms), f));
    }
  }

  // log(x) + correction.
  static HWY_INLINE V LogPlus(V x, V correction) {
    const Integers exponent = hn::ShiftRight<kMantissaBits>(hn::Sub(Bits(x), Bits(Splat(T{2} / 3))));
    const V f = hn::Sub(Scaled(x, hn::Neg(exponent)), Splat(1));
    const V n = hn::ConvertTo(D(), exponent);
    const V small_terms = hn::Add(LogRemainder(f), hn::MulAdd(n, Splat(kLn2Low), correction));
    V result = hn::MulAdd(n, Splat(kLn2High), hn::Add(f, small_terms));
    result = hn::IfThenElse(hn::Lt(x, Splat(kInfinity)), result, x);
    result = hn::IfThenElse(hn::Lt(x, Splat(0)), Splat(std::numeric_limits<T>::quiet_NaN()), result);
    return hn::IfThenElse(hn::Eq(x, Splat(0)), Splat(-kInfinity), result);
  }

  static HWY_INLINE V Log(V x) {
    const auto is_subnormal = hn::And(hn::Gt(x, Splat(0)), hn::Lt(x, Splat(std::numeric_limits<T>::min())));
    return Except(is_subnormal, LogPlus(x, Splat(0)), OpKind::kLog, x, x);
  }

  // The correction puts back what rounding 1 + x lost.
  static HWY_INLINE V Log1p(V x) {
    const V sum = hn::Add(Splat(1), x);
    const V lost = hn::Sub(x, hn::Sub(sum, Splat(1)));
    return hn::IfThenElse(hn::Eq(sum, Splat(1)), x, LogPlus(sum, hn::Div(lost, sum)));
  }

  // The op's own definition, for the rare lanes that the vector form does not cover.
  static HWY_NOINLINE V OfEachLane(OpKind op, V a, V b) {
    const ScalarFunction<T> function = FindScalarFunction<T>(op);
    T first[kLanes<D>];
    T second[kLanes<D>];
    hn::StoreU(a, D(), first);
    hn::StoreU(b, D(), second);
    for (int i = 0; i < kLanes<D>; ++i) first[i] = function(first[i], second[i], 0);
    return hn::LoadU(D(), first);
  }

  static HWY_INLINE V Except(hn::Mask<D> is_rare, V result, OpKind op, V a, V b) {
    return HWY_LIKELY(hn::AllFalse(D(), is_rare)) ? result : hn::IfThenElse(is_rare, OfEachLane(op, a, b), result);
  }

  // Whether `low` <= x <= `high` fails, as it does for a NaN.
  static HWY_INLINE hn::Mask<D> IsOutside(V x, T low, T high) {
    return hn::Not(hn::And(hn::Ge(x, Splat(low)), hn::Le(x, Splat(high))));
  }

  // x = n pi / 2 + r, and the cosine is the sine one quadrant on. Taking n pi / 2 away exactly needs a fused multiply.
  template <OpKind kOp>
  static HWY_INLINE V Circular(V x) {
    const Rounded n = RoundProduct(x, 2 * std::numbers::inv_pi_v<T>);
    V r = x;
    for (const T part : Table::kHalfPi) r = hn::NegMulAdd(n.value, Splat(part), r);
    const V square = hn::Mul(r, r);
    const V sine = hn::MulAdd(hn::Mul(r, square), Polynomial(square, Table::kSin), r);
    const V cosine = hn::MulAdd(square, Polynomial(square, Table::kCos), Splat(1));

    const Integers quadrant = hn::Add(n.integer, hn::Set(IntegerD(), kOp == OpKind::kCosine ? 1 : 0));
    const auto is_odd = hn::RebindMask(D(), hn::TestBit(quadrant, hn::Set(IntegerD(), 1)));
    V result = hn::IfThenElse(is_odd, cosine, sine);
    if constexpr (kOp == OpKind::kTan) {
      result = hn::Div(result, hn::IfThenElse(is_odd, hn::Neg(sine), cosine));
    } else {
      result =
          hn::IfThenElse(hn::RebindMask(D(), hn::TestBit(quadrant, hn::Set(IntegerD(), 2))), hn::Neg(result), result);
    }
    if constexpr (kOp != OpKind::kCosine) result = hn::IfThenElse(hn::Eq(x, Splat(0)), x, result);
    return Except(hn::Gt(hn::Abs(x), Splat(HWY_NATIVE_FMA ? Table::kLargestAngle : 0)), result, kOp, x, x);
  }

  // While the quotient is a small integer, one fused multiply gives the remainder exactly. The rounded quotient can
  // only be one too large.
  static HWY_INLINE V Remainder(V a, V b) {
    const V dividend = hn::Abs(a);
    const V divisor = hn::Abs(b);
    const V quotient = hn::Floor(hn::Div(dividend, divisor));
    const V rest = hn::NegMulAdd(quotient, divisor, dividend);
    const V result = hn::CopySign(hn::IfThenElse(hn::Lt(rest, Splat(0)), hn::Add(rest, divisor), rest), a);
    const T most = HWY_NATIVE_FMA ? T{1 << 22} : 0;
    return Except(hn::Or(IsOutside(quotient, 0, most), IsOutside(divisor, 1e-20, 1e30)), result, OpKind::kRemainder, a,
                  b);
  }

  // The angle within one octant, reflected into place.
  static HWY_INLINE V Atan2(V y, V x) {
    const V larger = hn::Max(hn::Abs(x), hn::Abs(y));
    V angle = hn::Atan(D(), hn::Div(hn::Min(hn::Abs(x), hn::Abs(y)), larger));
    angle = hn::IfThenElse(hn::Gt(hn::Abs(y), hn::Abs(x)), hn::Sub(Splat(std::numbers::pi_v<T> / 2), angle), angle);
    angle = hn::IfThenElse(hn::Lt(x, Splat(0)), hn::Sub(Splat(std::numbers::pi_v<T>), angle), angle);
    const auto is_rare = IsOutside(hn::Add(hn::Abs(x), hn::Abs(y)), 1e-30, 1e30);
    return Except(is_rare, hn::CopySign(angle, y), OpKind::kAtan2, y, x);
  }

  // For f32: exp(y log x) in f64, whose spare digits absorb the size of the exponent.
  static HWY_INLINE V Power(V x, V y) {
    const hn::Half<D> half;
    using Wide = hn::Rebind<double, decltype(half)>;
    const auto power = [&](auto base, auto exponent) HWY_ATTR {
      const auto logarithm = Math<Wide>::Log(hn::PromoteTo(Wide(), base));
      return hn::DemoteTo(half, Math<Wide>::Exp(hn::Mul(hn::PromoteTo(Wide(), exponent), logarithm)));
    };
    const V base = hn::Abs(x);
    const V magnitude = hn::Combine(D(), power(hn::UpperHalf(half, base), hn::UpperHalf(half, y)),
                                    power(hn::LowerHalf(half, base), hn::LowerHalf(half, y)));
    // A negative base needs a whole exponent, and an odd one keeps its sign.
    const auto is_whole = hn::Eq(hn::Round(y), y);
    const V half_y = hn::Mul(y, Splat(0.5));
    const auto is_odd = hn::AndNot(hn::Eq(hn::Round(half_y), half_y), is_whole);
    V result = hn::IfThenElse(is_odd, hn::CopySignToAbs(magnitude, x), magnitude);
    result =
        hn::IfThenElse(hn::AndNot(is_whole, hn::Lt(x, Splat(0))), Splat(std::numeric_limits<T>::quiet_NaN()), result);
    const auto is_rare = hn::Or(IsOutside(base, 0, 1e38F), IsOutside(hn::Abs(y), 1e-37F, 1e38F));
    return Except(is_rare, result, OpKind::kPower, x, y);
  }

  // For f32: erf(x) / x - 1 in powers of x^2 below 1, and log(1 - erf(x)) in powers of x - 1 above.
  static HWY_INLINE V Erf(V x) {
    constexpr std::array kNear = {0.128379166F,   -0.37612626F,     0.112836003F,   -0.0268544443F,
                                  0.00518953567F, -0.000802084222F, 7.88912294e-05F};
    constexpr std::array kFar = {-1.84960556F,   -2.6389668F,    -0.84311831F,  -0.0415006876F,
                                 0.00989089254F, -0.0018261635F, 0.00018557407F};
    const V magnitude = AtMost(hn::Abs(x), 4);
    const V near = hn::MulAdd(magnitude, Polynomial(hn::Mul(x, x), kNear), magnitude);
    const auto [exponent, fraction] = SplitExp(Polynomial(hn::Sub(magnitude, Splat(1)), kFar));
    const V scale = Scaled(Splat(1), exponent);
    const V far = hn::Sub(Splat(1), hn::MulAdd(fraction, scale, scale));
    return hn::CopySignToAbs(hn::IfThenElse(hn::Ge(magnitude, Splat(1)), far, near), x);
  }
};

BERTH_VECTOR_OP(CosOp, CostlyOp, (D, V x), Math<D>::template Circular<OpKind::kCosine>(x))
BERTH_VECTOR_OP(ErfOp, CostlyOp, (D, V x), Math<D>::Erf(x))
BERTH_VECTOR_OP(ExpOp, CostlyOp, (D, V x), Math<D>::Exp(x))
BERTH_VECTOR_OP(Expm1Op, CostlyOp, (D, V x), Math<D>::Expm1(x))
BERTH_VECTOR_OP(LogOp, CostlyOp, (D, V x), Math<D>::Log(x))
BERTH_VECTOR_OP(Log1pOp, CostlyOp, (D, V x), Math<D>::Log1p(x))
BERTH_VECTOR_OP(LogisticOp, CostlyOp, (D, V x), Math<D>::Logistic(x))
BERTH_VECTOR_OP(RsqrtOp, CostlyOp, (D d, V x), hn::Div(hn::Set(d, 1), hn::Sqrt(x)))
BERTH_VECTOR_OP(SinOp, CostlyOp, (D, V x), Math<D>::template Circular<OpKind::kSine>(x))
BERTH_VECTOR_OP(TanOp, CostlyOp, (D, V x), Math<D>::template Circular<OpKind::kTan>(x))
BERTH_VECTOR_OP(Atan2Op, CostlyOp, (D, V y, V x), Math<D>::Atan2(y, x))
BERTH_VECTOR_OP(PowerOp, CostlyOp, (D, V x, V y), Math<D>::Power(x, y))
BERTH_VECTOR_OP(RemainderOp, CostlyOp, (D, V a, V b), Math<D>::Remainder(a, b))
BERTH_VECTOR_OP(TanhOp, CostlyOp, (D, V x), Math<D>::Tanh(x))

template <typename T>
TileFunction FindOfType(OpKind op) {
  // clang-format off
  switch (op) {
    case OpKind::kAtan2:               return Map<Atan2Op, T, T, T>;
    case OpKind::kCosine:              return Map<CosOp, T, T>;
    case OpKind::kExponential:         return Map<ExpOp, T, T>;
    case OpKind::kExponentialMinusOne: return Map<Expm1Op, T, T>;
    case OpKind::kLog:                 return Map<LogOp, T, T>;
    case OpKind::kLogPlusOne:          return Map<Log1pOp, T, T>;
    case OpKind::kLogistic:            return Map<LogisticOp, T, T>;
    case OpKind::kRemainder:           return Map<RemainderOp, T, T, T>;
    case OpKind::kRsqrt:               return Map<RsqrtOp, T, T>;
    case OpKind::kSine:                return Map<SinOp, T, T>;
    case OpKind::kTan:                 return Map<TanOp, T, T>;
    case OpKind::kTanh:                return Map<TanhOp, T, T>;
    default:                           return nullptr;
  }
  // clang-format on
}

}  // namespace

TileFunction FindVectorMath(OpKind op, ElementType type) {
  if (type == ElementType::kF32 && op == OpKind::kPower) return Map<PowerOp, float, float, float>;
  if (type == ElementType::kF32) return op == OpKind::kErf ? Map<ErfOp, float, float> : FindOfType<float>(op);
  return type == ElementType::kF64 ? FindOfType<double>(op) : nullptr;
}

}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(FindVectorMath);
TileFunction FindVectorMath(OpKind op, ElementType type) { return HWY_DYNAMIC_DISPATCH(FindVectorMath)(op, type); }

}  // namespace berth::cpu
#endif
