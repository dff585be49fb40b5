// Everything beyond sums and products is computed in f64, with formulas that neither overflow on the way to a finite
// result nor lose a small part beside a large one. Infinities, NaN and the signs of zeros come out as on XLA:CPU.
#include "compile/complex/complex_math.h"

#include <cmath>

#include "base/error.h"

namespace berth {
namespace {

using enum OpKind;
using enum ElementType;

constexpr double kInfinity = HUGE_VAL;
// e^x is finite up to a little beyond this.
constexpr double kLargeExponent = 700;

// Real helpers.

Expr IsInfinite(Expr x) { return Equal(Abs(x), kInfinity); }
Expr IsFinite(Expr x) { return Abs(x) < kInfinity; }
Expr Sqrt(Expr x) { return x.Apply(kSqrt); }
Expr Sin(Expr x) { return x.Apply(kSine); }
Expr Cos(Expr x) { return x.Apply(kCosine); }
Expr Exp(Expr x) { return x.Apply(kExponential); }

// a * b + c, rounded once.
Expr MultiplyAdd(Expr a, Expr b, Expr c) { return a.Like(a.builder().Apply(kMultiplyAdd, {a, b, c})); }

Expr CopySign(Expr magnitude, Expr sign) { return Select(sign.Bitcast(kI64) < 0, -Abs(magnitude), Abs(magnitude)); }

// A rounded result, and exactly what rounding took from it.
struct Unrounded {
  Expr value;
  Expr error;
};

Unrounded ExactSquare(Expr x) {
  const Expr square = x * x;
  return {square, MultiplyAdd(x, x, -square)};
}

Unrounded ExactSum(Expr a, Expr b) {
  const Expr sum = a + b;
  const Expr b_share = sum - a;
  return {sum, (a - (sum - b_share)) + (b - b_share)};
}

// A number that may be too large for f64, as two factors that are not.
struct Large {
  Expr first;
  Expr second;

  // Zero stays zero, even against infinity.
  Expr Times(Expr x) const { return Select(Equal(x, 0), x * CopySign(x.Like(1), first), first * x * second); }
};

Large LargeExp(Expr x) {
  const Expr is_large = x > kLargeExponent;
  const Expr factor = Exp(Select(is_large, x * 0.5, x));
  return {factor, Select(is_large, factor, 1)};
}

struct Hyperbolic {
  Large sinh;
  Large cosh;
};

Hyperbolic SinhAndCosh(Expr x) {
  const Expr is_large = Abs(x) > kLargeExponent;
  const Expr less_one = Select(is_large, Abs(x) * 0.5, Abs(x)).Apply(kExponentialMinusOne);
  const Expr rising = less_one + 1;
  const Expr falling = 1 / rising;
  const Expr sinh = (less_one + Select(is_large, 0, less_one * falling)) * 0.5;
  const Expr rest = Select(is_large, rising, 1);
  return {{CopySign(sinh, x), rest}, {(rising + falling) * 0.5, rest}};
}

// Arithmetic.

Complex operator+(const Complex& a, const Complex& b) { return {a.real + b.real, a.imag + b.imag}; }
Complex operator-(const Complex& a) { return {-a.real, -a.imag}; }
Complex operator*(const Complex& a, const Complex& b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}
Complex operator*(const Complex& z, Expr factor) { return {z.real * factor, z.imag * factor}; }
Complex operator/(const Complex& z, Expr divisor) { return {z.real / divisor, z.imag / divisor}; }

Complex TimesI(const Complex& z) { return {-z.imag, z.real}; }
Complex OverI(const Complex& z) { return {z.imag, -z.real}; }
Complex Conjugate(const Complex& z) { return {z.real, -z.imag}; }
Complex Number(const Complex& like, double real, double imag = 0) {
  return {like.real.Like(real), like.real.Like(imag)};
}

Expr Equals(const Complex& a, const Complex& b) { return Equal(a.real, b.real) & Equal(a.imag, b.imag); }
Expr IsZero(const Complex& z) { return Equals(z, Number(z, 0)); }
Expr IsInfinite(const Complex& z) { return IsInfinite(z.real) | IsInfinite(z.imag); }
Expr IsFinite(const Complex& z) { return IsFinite(z.real) & IsFinite(z.imag); }
Expr Precedes(OpKind order, const Complex& a, const Complex& b) {
  return Select(Equal(a.real, b.real), Apply(order, a.imag, b.imag), a.real < b.real);
}

// Where an infinite number points: each part as 1 if it is infinite and 0 if not, with its sign.
Complex Direction(const Complex& z) {
  const auto unit = [](Expr x) { return CopySign(Select(IsInfinite(x), x.Like(1), 0), x); };
  return {unit(z.real), unit(z.imag)};
}

// Smith's method, which divides through by the larger part of the divisor and so squares nothing.
Complex FiniteQuotient(const Complex& numerator, const Complex& divisor) {
  const Expr is_steep = Abs(divisor.real) < Abs(divisor.imag);
  const Complex n = Select(is_steep, OverI(numerator), numerator);
  const Complex d = Select(is_steep, OverI(divisor), divisor);
  const Expr slope = d.imag / d.real;
  const Expr slope_error = MultiplyAdd(-slope, d.real, d.imag) / d.real;
  // The two terms can cancel, and then the slope's rounding error is much of what is left.
  const auto plus_slope_times = [&](Expr x, Expr y) {
    const Expr sum = MultiplyAdd(slope, y, x);
    const Expr correction = slope_error * y;
    return Select(IsFinite(correction) & NotEqual(correction, 0), sum + correction, sum);
  };
  return Complex{plus_slope_times(n.real, n.imag), plus_slope_times(n.imag, -n.real)} /
         MultiplyAdd(slope, d.imag, d.real);
}

// Where the formula gives no number at all, zeros and infinities follow annex G of the C standard.
Complex Divide(const Complex& a, const Complex& b) {
  const Complex quotient = FiniteQuotient(a, b);
  const Expr infinity = a.real.Like(kInfinity);
  Complex limit = Select(IsFinite(a) & IsInfinite(b), a * Conjugate(Direction(b)) * a.real.Like(0), quotient);
  limit = Select(IsInfinite(a) & IsFinite(b), Direction(a) * Conjugate(b) * infinity, limit);
  limit = Select(IsZero(b), a * CopySign(infinity, b.real), limit);
  return Select(IsNan(quotient.real) & IsNan(quotient.imag), limit, quotient);
}

// Moduli and roots.

// z times a power of two, so that its parts can be squared.
class Rescaled {
 public:
  explicit Rescaled(const Complex& z)
      : type_(z.real.element()),
        is_large_((Abs(z.real) > limit()) | (Abs(z.imag) > limit())),
        is_small_((Abs(z.real) < 1 / limit()) & (Abs(z.imag) < 1 / limit())),
        value_(z * BySize(1 / step(), step(), 1)) {}

  const Complex& value() const { return value_; }
  Expr SquaredModulus() const { return value_.real * value_.real + value_.imag * value_.imag; }
  Expr Modulus() const { return Sqrt(SquaredModulus()); }
  // What brings the rescaled number, raised to `power`, back to its true size.
  Expr Factor(double power) const { return BySize(std::pow(step(), power), std::pow(step(), -power), 1); }
  Expr LogOfFactor() const { return BySize(std::log(step()), -std::log(step()), 0); }

 private:
  double limit() const { return type_ == kF64 ? 0x1p400 : 0x1p50; }
  double step() const { return type_ == kF64 ? 0x1p768 : 0x1p90; }

  Expr BySize(double if_large, double if_small, double otherwise) const {
    const auto number = [&](double value) { return is_large_.Like(is_large_.builder().Number(type_, value)); };
    return Select(is_large_, number(if_large), Select(is_small_, number(if_small), number(otherwise)));
  }

  ElementType type_;
  Expr is_large_;
  Expr is_small_;
  Complex value_;
};

Expr Modulus(const Complex& z) {
  const Rescaled rescaled(z);
  return rescaled.Modulus() * rescaled.Factor(1);
}

Expr Argument(const Complex& z) { return Apply(kAtan2, z.imag, z.real); }
Complex OnUnitCircle(Expr angle) { return {Cos(angle), Sin(angle)}; }

Complex Sign(const Complex& z) {
  const Rescaled rescaled(z);
  return Select(IsZero(z), z, rescaled.value() / rescaled.Modulus());
}

Complex Sqrt(const Complex& z) {
  const Rescaled rescaled(z);
  const Expr is_vertical = IsInfinite(z.imag);
  const Expr finite_root = Sqrt((Abs(rescaled.value().real) + rescaled.Modulus()) * 0.5) * rescaled.Factor(0.5);
  const Expr larger = Select(is_vertical, kInfinity, finite_root);
  const Expr smaller = Select(is_vertical | Equal(larger, 0), larger, Abs(z.imag) / (larger * 2));
  const Expr is_left = z.real < 0;
  return {Select(is_left, smaller, larger), CopySign(Select(is_left, larger, smaller), z.imag)};
}

Complex Rsqrt(const Complex& z) {
  const Rescaled rescaled(z);
  Complex root = Conjugate(Sqrt(z)) * rescaled.Factor(-1) / rescaled.Modulus();
  const Expr zero = z.real.Like(0);
  root = Select(IsInfinite(z), {Select(Equal(z.real, -kInfinity), -zero, zero), CopySign(zero, -z.imag)}, root);
  return Select(IsZero(z), Number(z, kInfinity, NAN), root);
}

Complex Cbrt(const Complex& z) {
  const Rescaled rescaled(z);
  return OnUnitCircle(Argument(z) / 3) * (rescaled.Modulus().Apply(kCbrt) * rescaled.Factor(1).Apply(kCbrt));
}

// Exponentials and logarithms.

Complex Exp(const Complex& z) {
  const Large modulus = LargeExp(z.real);
  return {modulus.Times(Cos(z.imag)), modulus.Times(Sin(z.imag))};
}

// e^x cos y - 1 = (e^x - 1) cos y - 2 sin^2 (y / 2), whose terms are small where the result is.
Complex Expm1(const Complex& z) {
  const Complex exp = Exp(z);
  const Expr half_sine = Sin(z.imag * 0.5);
  const Expr near = z.real.Apply(kExponentialMinusOne) * Cos(z.imag) - half_sine * half_sine * 2;
  return {Select((Abs(z.real) < 1) & ~IsZero(z), near, exp.real - 1), Select(Equal(z.imag, 0), 0, exp.imag)};
}

// |z|^2 + term, for terms that nearly cancel.
Expr SquaredModulusPlus(const Complex& z, Expr term) {
  const Unrounded x = ExactSquare(z.real);
  const Unrounded y = ExactSquare(z.imag);
  const Unrounded partial = ExactSum(term, x.value);
  const Unrounded total = ExactSum(partial.value, y.value);
  return total.value + ((partial.error + total.error) + (x.error + y.error));
}

// `excess` is |z|^2 - 1, which near the unit circle says more than z's own rounded parts can.
Complex Log(const Complex& z, Expr excess) {
  const Rescaled rescaled(z);
  const Expr far = rescaled.SquaredModulus().Apply(kLog) * 0.5 + rescaled.LogOfFactor();
  return {Select(Abs(excess) < 0.5, excess.Apply(kLogPlusOne) * 0.5, far), Argument(z)};
}

Complex Log(const Complex& z) { return Log(z, SquaredModulusPlus(z, z.real.Like(-1))); }
Complex Log1p(const Complex& z) { return Log({z.real + 1, z.imag}, SquaredModulusPlus(z, z.real + z.real)); }

Complex Power(const Complex& base, const Complex& exponent) {
  const Complex log = Log(base);
  const Complex product = exponent * log;
  // A real power is exact where the exponential of a rounded product is not, but either factor may be out of range.
  const Expr modulus = Apply(kPower, Modulus(base), exponent.real) * Exp(-(exponent.imag * log.imag));
  Complex power = Select(IsFinite(modulus) & (modulus > 0), OnUnitCircle(product.imag) * modulus, Exp(product));

  const Expr is_real = Equal(exponent.imag, 0);
  const Expr is_infinity = Equals(base, Number(base, kInfinity));
  power = Select(is_real & (exponent.real > 0) & (IsZero(base) | is_infinity), {Abs(base.real), Abs(base.imag)}, power);
  power = Select(is_real & (exponent.real < 0) & is_infinity, Number(base, 0), power);
  return Select(IsZero(exponent) | Equals(base, Number(base, 1)), Number(base, 1), power);
}

Complex Logistic(const Complex& z) { return Divide(Number(z, 1), Number(z, 1) + Exp(-z)); }

// Trigonometry, by way of the hyperbolic functions.

Complex Sinh(const Complex& z) {
  const auto [sinh, cosh] = SinhAndCosh(z.real);
  return {sinh.Times(Cos(z.imag)), cosh.Times(Sin(z.imag))};
}

Complex Cosh(const Complex& z) {
  const auto [sinh, cosh] = SinhAndCosh(z.real);
  return {cosh.Times(Cos(z.imag)), sinh.Times(Sin(z.imag))};
}

// (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), in which nothing is subtracted.
Complex Tanh(const Complex& z) {
  // From here on the real part is 1, and e^-x is lost beside e^x.
  constexpr double kSaturation = 22;
  const Hyperbolic hyperbolic = SinhAndCosh(z.real);
  const Expr sinh = hyperbolic.sinh.first;
  const Expr cos = Cos(z.imag);
  const Expr sin_cos = Sin(z.imag) * cos;
  const Complex near = Complex{sinh * hyperbolic.cosh.first, sin_cos} / (sinh * sinh + cos * cos);
  const Expr fading = Select(IsInfinite(z.real) & IsNan(sin_cos), 0, sin_cos * 4 * Exp(Abs(z.real) * -2));
  const Expr is_saturated = IsInfinite(z.real) | ((Abs(z.real) > kSaturation) & ~IsNan(sin_cos));
  const Complex tanh = Select(is_saturated, {CopySign(cos.Like(1), z.real), fading}, near);
  return {tanh.real, Select(Equal(z.imag, 0), 0, tanh.imag)};
}

Complex Atan2(const Complex& y, const Complex& x) {
  return Number(x, 0, -1) * Log(Divide(x + Number(x, 0, 1) * y, Sqrt(x * x + y * y)));
}

Error Undefined(OpKind op) { return InvalidArgument("{} is not defined on complex numbers", ShortName(op)); }

Complex FunctionOfDoubles(OpKind op, const Complex& a, const Complex& b) {
  // clang-format off
  switch (op) {
    case kAtan2:               return Atan2(a, b);
    case kCbrt:                return Cbrt(a);
    case kCosine:              return Cosh(TimesI(a));
    case kDivide:              return Divide(a, b);
    case kExponential:         return Exp(a);
    case kExponentialMinusOne: return Expm1(a);
    case kLog:                 return Log(a);
    case kLogPlusOne:          return Log1p(a);
    case kLogistic:            return Logistic(a);
    case kPower:               return Power(a, b);
    case kRsqrt:               return Rsqrt(a);
    case kSign:                return Sign(a);
    case kSine:                return OverI(Sinh(TimesI(a)));
    case kSqrt:                return Sqrt(a);
    case kTan:                 return OverI(Tanh(TimesI(a)));
    case kTanh:                return Tanh(a);
    default:                   throw Undefined(op);
  }
  // clang-format on
}

}  // namespace

Complex Select(Expr condition, const Complex& if_true, const Complex& if_false) {
  return {Select(condition, if_true.real, if_false.real), Select(condition, if_true.imag, if_false.imag)};
}

Complex ComplexFunction(OpKind op, const Complex& a, const Complex& b) {
  // clang-format off
  switch (op) {
    case kAdd:      return a + b;
    case kMaximum:  return Select(Precedes(kLess, b, a), a, b);
    case kMinimum:  return Select(Precedes(kLess, a, b), a, b);
    case kMultiply: return a * b;
    case kNegate:   return -a;
    case kSubtract: return {a.real - b.real, a.imag - b.imag};
    default:        return FunctionOfDoubles(op, a.Convert(kF64), b.Convert(kF64)).Convert(a.real.element());
  }
  // clang-format on
}

Expr RealFunction(OpKind op, const Complex& a, const Complex& b) {
  // clang-format off
  switch (op) {
    case kAbs:       return Modulus(a);
    case kEqual:     return Equals(a, b);
    case kImag:      return a.imag;
    case kLess:
    case kLessEqual: return Precedes(op, a, b);
    case kNotEqual:  return ~Equals(a, b);
    case kReal:      return a.real;
    default:         throw Undefined(op);
  }
  // clang-format on
}

}  // namespace berth
