#include "compile/lower/special_functions.h"

#include <cmath>
#include <numbers>
#include <span>

namespace berth::special {
namespace {

using enum OpKind;
using std::numbers::ln2;
using std::numbers::pi;

// Each table is the Chebyshev series in t, from -1 to 1, of the function that its comment gives.

// (1 + 2x) exp(x^2) erfc(x), where t = (x - kErfcCentre) / (x + kErfcCentre).
constexpr double kErfcCentre = 3.75;
constexpr double kErfcSeries[] = {
    1.1775789345674017,     -0.004590054580646478,  -0.08424913336651792,    0.05920993999819189,
    -0.026658668435305753,  0.009074997670705265,   -0.002413163540417608,   0.0004907758365258086,
    -6.916973302501207e-05, 4.13902798607301e-06,   7.74038306619849e-07,    -2.1886401049234397e-07,
    1.076499946567091e-08,  4.521959811218287e-09,  -7.754400208831351e-10,  -6.318088340886684e-11,
    2.86879501093067e-11,   1.9455868545777347e-13, -9.65469674843344e-13,   3.25254814814874e-14,
    3.3478119482868056e-14, -1.864562880419313e-15, -1.2507950530688648e-15, 7.418235256624044e-17,
    5.068148904796111e-17,  -2.237056659436e-18,    -2.187342944303018e-18};
// exp(-x) I1(x) / x, where t = x / 4 - 1.
constexpr double kBesselNearSeries[] = {
    0.12629359322181682,    -0.17641651835783406,    0.1026436586898471,     -0.05294598120809499,
    0.024726449030626516,   -0.010564084894626197,   0.004156422944312888,   -0.0015135724506312532,
    0.0005122859561685758,  -0.00016176081582589674, 4.781565107550054e-05,  -1.3273163656039436e-05,
    3.4702513081376785e-06, -8.568720264695455e-07,  2.0032947535521353e-07, -4.445059128796328e-08,
    9.381537386495773e-09,  -1.8872497517228294e-09, 3.625590281552117e-10,  -6.663489723502027e-11,
    1.1736186298890901e-11, -1.9839743977649436e-12, 3.223793365945575e-13,  -5.042185504727912e-14,
    7.600684294735408e-15,  -1.1055969477353862e-15, 1.5536319577362005e-16, -2.111421214358166e-17,
    2.7779141127610464e-18};
// exp(-x) I1(x) sqrt(x), where t = 16 / x - 1.
constexpr double kBesselFarSeries[] = {
    0.38928811750914005,     -0.009761097491361469,   -0.00011058893876262371, -3.882564808877691e-06,
    -2.512236237870209e-07,  -2.6314688468895196e-08, -3.835380385964237e-09,  -5.589743462196584e-10,
    -1.8974958123505413e-11, 3.2526035830154884e-11,  1.4125807436613782e-11,  2.0356285441470896e-12,
    -7.198551776245908e-13,  -4.0835511110921974e-13, -2.1015418427726643e-14, 4.272440016711951e-14,
    1.0420276984128802e-14,  -3.8144030724370075e-15, -1.8803547755107825e-15, 3.3082023109209285e-16,
    2.96262899764595e-16,    -3.209525921993424e-17,  -4.6503053684893586e-17, 4.414348323071708e-18,
    7.517296310842105e-18,   -1.242193275194891e-18};

// B2, B4, B6 and so on: the Bernoulli numbers of the asymptotic series.
constexpr double kBernoulli[] = {1.0 / 6,       -1.0 / 30, 1.0 / 42,      -1.0 / 30,     5.0 / 66,
                                 -691.0 / 2730, 7.0 / 6,   -3617.0 / 510, 43867.0 / 798, -174611.0 / 330};
constexpr int kBernoulliCount = std::size(kBernoulli);
// From here up, those series are exact to the precision of f64.
constexpr int kAsymptoticStart = 10;

// From here up, x^2 + 1 rounds to x^2 and exp(-x) is nothing beside exp(x).
constexpr double kLargeForSquares = 1e9;
constexpr double kLargeForExponentials = 20;
// Below this, the square of an f64 does not overflow.
constexpr double kLargestSquarable = 1e150;

Expr Exp(Expr x) { return x.Apply(kExponential); }
Expr Log(Expr x) { return x.Apply(kLog); }
Expr Log1p(Expr x) { return x.Apply(kLogPlusOne); }
Expr Sqrt(Expr x) { return x.Apply(kSqrt); }
Expr Atan2(Expr y, Expr x) { return Apply(kAtan2, y, x); }
Expr Complex(Expr real, Expr imaginary) { return Apply(kComplex, real, imaginary); }
Expr Hypot(Expr a, Expr b) { return Abs(Complex(a, b)); }
Expr IsWhole(Expr x) { return Equal(x, x.Apply(kFloor)); }
bool IsDouble(Expr x) { return x.element() == ElementType::kF64; }

Expr Polynomial(std::span<const double> coefficients, Expr t) {
  Expr sum = t.Like(coefficients.back());
  for (size_t i = coefficients.size() - 1; i-- > 0;) sum = sum * t + coefficients[i];
  return sum;
}

// For f32, where it makes every normal random number. With w = -log(1 - x^2), the tables are least-squares fits of
// erfinv(x) / x: in powers of w - 3 while w is less than 6, and of sqrt(w) - 3.25 from there on.
Expr SingleErfInv(Expr x) {
  constexpr double kNear[] = {1.623542013,      0.2416304154,     -0.005738180256,  -0.0008362051579,
                              0.0001951143169,  -1.270367705e-05, -1.771345134e-06, 4.476399502e-07,
                              -1.893924623e-08, -5.434218475e-09, 6.535623061e-10};
  constexpr double kFar[] = {3.083885665,    1.005258366,     0.005368467665,  -0.003739902879,
                             0.002506944821, -0.001747260612, 0.0009319693097, -0.0002406604117};
  const Expr w = -Log((1 - x) * (1 + x));
  const Expr ratio = Select(w < 6, Polynomial(kNear, w - 3), Polynomial(kFar, Sqrt(w) - 3.25));
  return x * Select(Equal(w, HUGE_VAL), w, ratio);
}

// Clenshaw's recurrence, without the terms that are too small to show in the type.
Expr Chebyshev(std::span<const double> series, Expr t) {
  const double negligible = IsDouble(t) ? 1e-18 : 1e-9;
  while (std::abs(series.back()) < negligible) series = series.first(series.size() - 1);
  const Expr twice = t + t;
  Expr next = t.Like(series.back());
  Expr after_next = t.Like(0);
  for (size_t i = series.size() - 2; i > 0; --i) {
    after_next = std::exchange(next, twice * next - after_next + series[i]);
  }
  return t * next - after_next + series[0];
}

// exp(x^2) erfc(x), for a finite x that is not negative.
Expr ScaledErfc(Expr x) { return Chebyshev(kErfcSeries, (x - kErfcCentre) / (x + kErfcCentre)) / (1 + 2 * x); }

// exp(-x^2), corrected for the rounding of the square, which the exponential would magnify.
Expr Gaussian(Expr x) {
  const Expr square = x * x;
  const Expr rounding = x.Like(x.builder().Apply(kMultiplyAdd, {x, x, -square}));
  return Exp(-square) * (1 - rounding);
}

// exp(x) / 2, also where exp(x) itself overflows.
Expr HalfExp(Expr x) {
  const Expr root = Exp(x * 0.5);
  return root * 0.5 * root;
}

// The sum over k from 1 of weight(k) B2k / x^2k.
template <typename Weight>
Expr BernoulliSeries(Expr x, Weight weight) {
  const Expr step = 1 / (x * x);
  Expr sum = x.Like(0);
  for (int k = kBernoulliCount; k > 0; --k) sum = (sum + kBernoulli[k - 1] * weight(k)) * step;
  return sum;
}

// Stirling's series, reached from a small x through gamma(x + 1) = x gamma(x).
Expr LgammaOfPositive(Expr x) {
  const Expr is_small = x < kAsymptoticStart;
  Expr skipped = x;
  for (int i = 1; i < kAsymptoticStart; ++i) skipped = skipped * (x + i);
  const Expr y = Select(is_small, x + kAsymptoticStart, x);
  const Expr series = y * BernoulliSeries(y, [](int k) { return 1.0 / (2 * k * (2 * k - 1)); });
  const Expr stirling = (y - 0.5) * (Log(y) - 1) + (std::log(2 * pi) - 1) / 2 + series;
  return Select(Equal(x, 1) | Equal(x, 2), 0, stirling - Log(Select(is_small, skipped, 1)));
}

// pi x, less the nearest multiple of pi. Subtracting first keeps the result exact next to the poles of gamma.
Expr ReducedAngle(Expr x) { return (x - x.Apply(kRoundNearestEven)) * pi; }

// asin(x + iy) = atan2(x, adjacent) + i height, with the sign of y on the height.
struct ArcParts {
  Expr adjacent;
  Expr height;
};

// After Hull, Fairgrieve and Tang (1997): every sum is arranged to have terms of one sign.
ArcParts ArcSineParts(Expr real, Expr imaginary) {
  const Expr x = Abs(real);
  const Expr y = Abs(imaginary);
  const Expr to_far_focus = Hypot(x + 1, y);
  const Expr to_near_focus = Hypot(x - 1, y);
  const Expr mean = (to_far_focus + to_near_focus) * 0.5;
  const Expr far_sum = to_far_focus + (x + 1);
  const Expr near_sum = to_near_focus + Abs(x - 1);
  const Expr far_excess = y * y / far_sum;

  const Expr half_sum = (mean + x) * 0.5;
  const Expr adjacent =
      Select(x <= 1, Sqrt(half_sum * (far_excess + near_sum)), y * Sqrt(half_sum / far_sum + half_sum / near_sum));
  const Expr mean_less_one = (far_excess + Select(x < 1, y * y / near_sum, near_sum)) * 0.5;
  Expr height = Log1p(mean_less_one + Sqrt(mean_less_one * (mean + 1)));
  height = Select((x < 1) & (y < 1 / kLargestSquarable), y / Sqrt((1 - x) * (1 + x)), height);

  const Expr is_huge = Max(x, y) > kLargestSquarable;
  return {Select(is_huge, y, adjacent), Select(is_huge, Log(Hypot(x * 0.5, y * 0.5)) + 2 * ln2, height)};
}

Expr SwapParts(Expr z) { return Complex(z.Apply(kImag), z.Apply(kReal)); }

// A zero stays a zero even when the growing factor has overflowed.
Expr TimesSine(Expr factor, Expr angle) {
  return Select(Equal(angle, 0), CopySign(angle.Like(1), factor) * angle, factor * angle.Apply(kSine));
}

}  // namespace

Expr CopySign(Expr magnitude, Expr sign) {
  const Expr is_negative = sign.Bitcast(SignedType(BitWidth(sign.element()))) < 0;
  return Select(is_negative, -Abs(magnitude), Abs(magnitude));
}

Expr Acos(Expr x) { return Atan2(Sqrt((1 - x) * (1 + x)), x); }
Expr Asin(Expr x) { return Atan2(x, Sqrt((1 - x) * (1 + x))); }
Expr Atan(Expr x) { return Atan2(x, x.Like(1)); }

Expr Acosh(Expr x) {
  const Expr excess = x - 1;
  const Expr usual = Log1p(excess + Sqrt(excess * (x + 1)));
  return Select(x < 1, NAN, Select(x > kLargeForSquares, Log(x) + ln2, usual));
}

Expr Asinh(Expr x) {
  const Expr a = Abs(x);
  const Expr usual = Log1p(a + a * a / (1 + Sqrt(1 + a * a)));
  return CopySign(Select(a > kLargeForSquares, Log(a) + ln2, usual), x);
}

Expr Atanh(Expr x) {
  const Expr a = Abs(x);
  return CopySign(Log1p((a + a) / (1 - a)) * 0.5, x);
}

Expr Cosh(Expr x) {
  const Expr a = Abs(x);
  const Expr growth = Exp(a);
  return Select(a < kLargeForExponentials, (growth + 1 / growth) * 0.5, HalfExp(a));
}

Expr Sinh(Expr x) {
  const Expr a = Abs(x);
  const Expr excess = a.Apply(kExponentialMinusOne);
  return CopySign(Select(a < kLargeForExponentials, (excess + excess / (excess + 1)) * 0.5, HalfExp(a)), x);
}

Expr BesselI1e(Expr x) {
  const Expr a = Abs(x);
  const Expr near = a * Chebyshev(kBesselNearSeries, a * 0.25 - 1);
  const Expr far = Chebyshev(kBesselFarSeries, 16 / a - 1) / Sqrt(a);
  return CopySign(Select(a <= 8, near, far), x);
}

Expr Erfc(Expr x) {
  constexpr double kUnderflowsFrom = 28;
  const Expr a = Min(Abs(x), kUnderflowsFrom);
  return Select(x < 0.5, 1 - x.Apply(kErf), Gaussian(a) * ScaledErfc(a));
}

// Winitzki's estimate is good to two parts in a thousand, and each of Halley's steps triples the digits.
Expr ErfInv(Expr x) {
  if (!IsDouble(x)) return SingleErfInv(x);
  constexpr double kShape = 0.147;
  const double slope = 2 * std::numbers::inv_sqrtpi;
  const Expr a = Abs(x);
  const Expr is_central = a < 0.5;
  const Expr depth = -Log((1 - a) * (1 + a));
  const Expr middle = 2 / (pi * kShape) - depth * 0.5;
  const Expr outer_estimate = Sqrt(Sqrt(middle * middle + depth / kShape) - middle);
  Expr y = Select(is_central, a * (1 + a * a * (pi / 12)) / slope, outer_estimate);
  for (int step = 0; step < 3; ++step) {
    // Towards 1, erf has no digits left to tell one y from another, and erfc has.
    const Expr gaussian = Gaussian(y);
    const Expr excess = Select(is_central, y.Apply(kErf) - a, (1 - a) - gaussian * ScaledErfc(y));
    y = y - excess / (gaussian * slope + y * excess);
  }
  return CopySign(Select(Equal(a, 1), HUGE_VAL, y), x);
}

Expr Lgamma(Expr x) {
  const Expr direct = LgammaOfPositive(Abs(x));
  const Expr reflected = std::log(pi) - Log(Abs(ReducedAngle(x).Apply(kSine))) - Log(-x) - direct;
  const Expr is_infinite = Equal(Abs(x), HUGE_VAL) | ((x <= 0) & IsWhole(x));
  return Select(is_infinite, HUGE_VAL, Select(x < 0, reflected, direct));
}

Expr Digamma(Expr x) {
  const Expr positive = Select(x < 0, 1 - x, x);
  Expr skipped = x.Like(0);
  for (int i = kAsymptoticStart - 1; i >= 0; --i) skipped = skipped + 1 / (positive + i);
  const Expr y = positive + kAsymptoticStart;
  const Expr direct = Log(y) - 0.5 / y - BernoulliSeries(y, [](int k) { return 1.0 / (2 * k); }) - skipped;
  const Expr reflected = direct - pi / ReducedAngle(x).Apply(kTan);
  return Select((x <= 0) & IsWhole(x), NAN, Select(x < 0, reflected, direct));
}

// The first terms of the sum of (q + k)^-s, and the Euler-Maclaurin formula for the others.
Expr Zeta(Expr s, Expr q) {
  const Expr y = q + kAsymptoticStart;
  const Expr step = 1 / (y * y);
  Expr corrections = s.Like(0);
  for (int k = kBernoulliCount; k > 0; --k) {
    const Expr growth = (s + (2 * k - 1)) * (s + 2 * k) * step;
    corrections = corrections * growth + kBernoulli[k - 1] / std::tgamma(2 * k + 1);
  }
  const Expr rest = Apply(kPower, y, 1 - s) * (1 / (s - 1) + 0.5 / y + corrections * s * step);
  // With a huge s the corrections overflow, long after the power has become zero.
  Expr sum = Select(IsNan(rest) & (y > 1), 0, rest);
  for (int k = kAsymptoticStart - 1; k >= 0; --k) sum = sum + Apply(kPower, q + k, -s);

  sum = Select((q <= 0) & IsWhole(q), Select(IsWhole(s * 0.5), s.Like(HUGE_VAL), NAN), sum);
  sum = Select((s < 1) | ((q <= 0) & ~IsWhole(s)), NAN, sum);
  return Select(Equal(s, 1), HUGE_VAL, sum);
}

Expr Polygamma(Expr n, Expr x) {
  const Expr magnitude = Exp(LgammaOfPositive(n + 1)) * Zeta(n + 1, x);
  const Expr derivative = Select(IsWhole(n * 0.5), -magnitude, magnitude);
  return Select((n < 0) | ~IsWhole(n), NAN, Select(Equal(n, 0), Digamma(x), derivative));
}

Expr ComplexAsin(Expr z) {
  const Expr x = z.Apply(kReal);
  const Expr y = z.Apply(kImag);
  const ArcParts parts = ArcSineParts(x, y);
  return Complex(Atan2(x, parts.adjacent), CopySign(parts.height, y));
}

Expr ComplexAcos(Expr z) {
  const Expr x = z.Apply(kReal);
  const Expr y = z.Apply(kImag);
  const ArcParts parts = ArcSineParts(x, y);
  return Complex(Atan2(parts.adjacent, x), -CopySign(parts.height, y));
}

Expr ComplexAcosh(Expr z) {
  const Expr acos = ComplexAcos(z);
  return Complex(Abs(acos.Apply(kImag)), CopySign(acos.Apply(kReal), z.Apply(kImag)));
}

Expr ComplexAsinh(Expr z) { return SwapParts(ComplexAsin(SwapParts(z))); }
Expr ComplexAtan(Expr z) { return SwapParts(ComplexAtanh(SwapParts(z))); }

Expr ComplexAtanh(Expr z) {
  const Expr x = Min(Abs(z.Apply(kReal)), kLargestSquarable);
  const Expr y = Min(Abs(z.Apply(kImag)), kLargestSquarable);
  const Expr real = Log1p(4 * x / ((1 - x) * (1 - x) + y * y)) * 0.25;
  const Expr imaginary = Atan2(y + y, (1 - x) * (1 + x) - y * y) * 0.5;
  return Complex(CopySign(real, z.Apply(kReal)), CopySign(imaginary, z.Apply(kImag)));
}

Expr ComplexCosh(Expr z) {
  const Expr x = z.Apply(kReal);
  const Expr y = z.Apply(kImag);
  return Complex(Cosh(x) * y.Apply(kCosine), TimesSine(Sinh(x), y));
}

Expr ComplexSinh(Expr z) {
  const Expr x = z.Apply(kReal);
  const Expr y = z.Apply(kImag);
  return Complex(Sinh(x) * y.Apply(kCosine), TimesSine(Cosh(x), y));
}

}  // namespace berth::special
