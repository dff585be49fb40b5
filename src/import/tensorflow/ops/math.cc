// Elementwise ops: arithmetic, activations, and their gradients.
#include <cmath>
#include <numbers>

#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

constexpr double kSeluScale = 1.0507009873554804934193349852946;
constexpr double kSeluScaledAlpha = 1.7580993408473768599402175208123;

template <OpKind kKind>
Tensor Unary(Tensor x) {
  return Apply(kKind, x);
}

template <OpKind kKind>
Tensor Binary(Tensor a, Tensor b) {
  return Apply(kKind, a, b);
}

template <OpKind kKind>
Tensor Rounding(Tensor x) {
  return IsInteger(x.element()) ? x : Apply(kKind, x);
}

// The op of CHLO that has the node's own name, in lower case.
Tensor SpecialFunction(const Call& call) {
  std::string name(call.node.op);
  name.front() = static_cast<char>(name.front() - 'A' + 'a');
  return ApplyChlo(name, call.Range(0, call.size()));
}

Tensor Square(Tensor x) { return x * x; }

// Whether a remainder and its divisor differ in sign, so that rounding down is not rounding towards zero.
Tensor RoundsApart(Tensor remainder, Tensor divisor) {
  return NotEqual(remainder, 0) & NotEqual(remainder < 0, divisor < 0);
}

Tensor FloorDivide(Tensor a, Tensor b) {
  if (!IsInteger(a.element())) return Apply(kFloor, a / b);
  return a / b - Convert(RoundsApart(a % b, b), a.element());
}

Tensor FloorModulo(Tensor a, Tensor b) {
  const Tensor remainder = a % b;
  return Select(RoundsApart(remainder, b), remainder + b, remainder);
}

Tensor TruncateDivide(Tensor a, Tensor b) {
  const Tensor quotient = a / b;
  return IsInteger(a.element()) ? quotient : Select(quotient < 0, Apply(kCeil, quotient), Apply(kFloor, quotient));
}

template <Tensor (*kDivide)(Tensor, Tensor)>
Tensor Division(const Call& call) {
  if (IsInteger(call[1].element())) call.Check(NotEqual(call[1], 0), "an integer is divided by zero");
  return Convert(kDivide(Widen(call[0]), Widen(call[1])), call[0].element());
}

Tensor Power(const Call& call) {
  if (IsSigned(call[1].element())) call.Check(call[1] >= 0, "an integer is raised to a negative power");
  return Apply(kPower, call[0], call[1]);
}

// TensorFlow keeps the amount below the type's width.
Tensor ShiftAmount(Tensor amount) { return Min(Max(amount, 0), BitWidth(amount.element()) - 1); }

Tensor ShiftRight(Tensor a, Tensor b) {
  return Apply(IsSigned(a.element()) ? kShiftRightArithmetic : kShiftRightLogical, a, ShiftAmount(b));
}

Tensor Selu(Tensor x) { return Select(x > 0, kSeluScale * x, kSeluScaledAlpha * Apply(kExponentialMinusOne, x)); }
Tensor Softplus(Tensor x) { return Max(x, 0) + Apply(kLogPlusOne, Exp(-Abs(x))); }

Tensor SquaredDifference(Tensor a, Tensor b) {
  const Tensor difference = a - b;
  return difference * Conjugate(difference);
}

template <bool kIsEqual>
Tensor Equality(const Call& call) {
  const auto& [a, b] = std::pair(call[0].dims(), call[1].dims());
  const auto broadcasts = [](int64_t first, int64_t second) { return first == second || first == 1 || second == 1; };
  const auto [rest_of_a, rest_of_b] = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend(), broadcasts);
  if (rest_of_a != a.rend() && rest_of_b != b.rend() && !call.node.Bool("incompatible_shape_error", true)) {
    return Integer(call.emitter, kBool, kIsEqual ? 0 : 1);
  }
  return kIsEqual ? Equal(call[0], call[1]) : NotEqual(call[0], call[1]);
}

// The first version's condition may also be a vector that chooses whole rows.
Tensor SelectRows(const Call& call) {
  const bool chooses_rows = call[0].rank() == 1 && call[1].rank() > 1;
  return Select(chooses_rows ? BroadcastInDim(call[0], call[1].dims(), {0}) : call[0], call[1], call[2]);
}

// Like C, TensorFlow wraps a float that is out of range for a narrow integer type, where StableHLO saturates.
Tensor Cast(const Call& call) {
  Tensor x = call[0];
  const ElementType element = call.node.Element("DstT");
  if (call.node.Bool("Truncate") && IsFloat(x.element()) && IsFloat(element)) throw UnsupportedForm("Truncate=True");
  if (IsFloat(x.element()) && IsInteger(element) && BitWidth(element) < 32) x = Convert(x, kI32);
  if (IsComplex(x.element()) && element == kBool) return NotEqual(x, 0);
  return Convert(x, element);
}

Items AddAll(const Call& call) {
  Item sum = call.ValueOf(0);
  for (const Item& term : call.ItemsFrom(1)) sum = AddItems(sum, term);
  return {sum};
}

Tensor LeakyRelu(const Call& call) {
  const Tensor x = call[0];
  return Select(x > 0, x, x * call.node.Float("alpha", 0.2F));
}

Tensor LeakyReluGradient(const Call& call) {
  return Select(call[1] > 0, call[0], call[0] * call.node.Float("alpha", 0.2F));
}

Tensor Bucketize(const Call& call) {
  const std::vector<float> boundaries = call.node.Floats("boundaries");
  const Tensor x = ExpandDims(IsInteger(call[0].element()) ? Convert(call[0], kF32) : call[0], -1);
  const Tensor edges = Floats(call.emitter, Type(x.element(), {std::ssize(boundaries)}),
                              std::vector<double>(boundaries.begin(), boundaries.end()));
  return Sum(Convert(~(x < edges), kI32), {x.rank() - 1});
}

// Rounds to one of 2^bits levels from about `low` to about `high`, which are moved so that zero is a level.
Tensor FakeQuantize(const Call& call, Tensor low, Tensor high) {
  const int64_t bits = call.node.Int("num_bits", 8);
  if (bits < 2 || bits > 16) throw InvalidArgument("num_bits must be from 2 to 16, got {}", bits);
  const int64_t first = call.node.Bool("narrow_range") ? 1 : 0;
  const int64_t last = (int64_t{1} << bits) - 1;
  const Tensor scale = (high - low) / (last - first);
  const Tensor zero = Apply(kRoundNearestAfz, Min(Max(first - low / scale, first), last));
  const Tensor lowest = (first - zero) * scale;
  const Tensor clamped = Min(Max(call[0], lowest), (last - zero) * scale);
  const Tensor inverse = (last - first) / (high - low);
  const Tensor zero_level = Apply(kFloor, -lowest * inverse + 0.5);
  const Tensor rounded = Apply(kFloor, (clamped - lowest) * inverse - zero_level + 0.5) * scale;
  return Select(Equal(low, 0) & Equal(high, 0), 0, rounded);
}

Tensor FakeQuantizeByAttributes(const Call& call) {
  const Type scalar(kF32, {});
  return FakeQuantize(call, Full(call.emitter, scalar, call.node.Float("min", -6)),
                      Full(call.emitter, scalar, call.node.Float("max", 6)));
}

Tensor CheckNumerics(const Call& call) {
  call.Check(Apply(kIsFinite, call[0]), fmt::format("{}: a tensor holds NaN or infinity", call.node.String("message")));
  return call[0];
}

// A gradient takes its operands in the order that TensorFlow gives them: the forward op's result `y` or its input `x`,
// and the gradient `g` that arrives.
// clang-format off
constexpr OpRow kOps[] = {
    {"Abs ComplexAbs",   Abs},
    {"Ceil",             Rounding<kCeil>},
    {"Conj",             Conjugate},
    {"Cos",              Unary<kCosine>},
    {"Exp",              Exp},
    {"Expm1",            Unary<kExponentialMinusOne>},
    {"Floor",            Rounding<kFloor>},
    {"Imag",             Unary<kImag>},
    {"Invert LogicalNot", Unary<kNot>},
    {"IsFinite",         Unary<kIsFinite>},
    {"Log",              Log},
    {"Log1p",            Unary<kLogPlusOne>},
    {"Neg",              Unary<kNegate>},
    {"Real",             Unary<kReal>},
    {"Rint Round",       Rounding<kRoundNearestEven>},
    {"Rsqrt",            Unary<kRsqrt>},
    {"Selu",             Selu},
    {"Sigmoid",          Unary<kLogistic>},
    {"Sin",              Unary<kSine>},
    {"Softplus",         Softplus},
    {"Sqrt",             Sqrt},
    {"Square",           Square},
    {"Tan",              Unary<kTan>},
    {"Tanh",             Unary<kTanh>},
    {"Angle",            [](Tensor x) { return Apply(kAtan2, Apply(kImag, x), Apply(kReal, x)); }},
    {"BesselI1e",        [](Tensor x) { return ApplyChlo("bessel_i1e", {x}); }},
    {"Elu",              [](Tensor x) { return Select(x > 0, x, Apply(kExponentialMinusOne, x)); }},
    {"Erfinv",           [](Tensor x) { return ApplyChlo("erf_inv", {x}); }},
    {"Inv Reciprocal",   [](Tensor x) { return 1 / x; }},
    {"IsInf",            [](Tensor x) { return Equal(Abs(x), HUGE_VAL); }},
    {"IsNan",            [](Tensor x) { return NotEqual(x, x); }},
    {"Ndtri",            [](Tensor x) { return ApplyChlo("erf_inv", {2 * x - 1}) * std::numbers::sqrt2; }},
    {"PopulationCount",  [](Tensor x) { return Convert(Apply(kPopcnt, x), kU8); }},
    {"Relu",             [](Tensor x) { return Max(x, 0); }},
    {"Relu6",            [](Tensor x) { return Min(Max(x, 0), 6); }},
    {"Sign",             [](Tensor x) { return IsUnsigned(x.element()) ? Min(x, 1) : Apply(kSign, x); }},
    {"Softsign",         [](Tensor x) { return x / (1 + Abs(x)); }},
    {"Acos Acosh Asin Asinh Atan Atanh Cosh Digamma Erf Erfc Lgamma Polygamma Sinh Zeta", SpecialFunction},

    {"Add AddV2",        Binary<kAdd>},
    {"Atan2",            Binary<kAtan2>},
    {"BitwiseAnd LogicalAnd", Binary<kAnd>},
    {"BitwiseOr LogicalOr", Binary<kOr>},
    {"BitwiseXor",       Binary<kXor>},
    {"Complex",          Binary<kComplex>},
    {"Div RealDiv",      Division<Binary<kDivide>>},
    {"FloorDiv",         Division<FloorDivide>},
    {"FloorMod",         Division<FloorModulo>},
    {"Maximum",          Binary<kMaximum>},
    {"Minimum",          Binary<kMinimum>},
    {"Mod TruncateMod",  Division<Binary<kRemainder>>},
    {"Mul",              Binary<kMultiply>},
    {"Pow",              Power},
    {"RightShift",       ShiftRight},
    {"SquaredDifference", SquaredDifference},
    {"Sub",              Binary<kSubtract>},
    {"TruncateDiv",      Division<TruncateDivide>},
    {"DivNoNan",         [](Tensor a, Tensor b) { return Select(Equal(b, 0), 0, a / b); }},
    {"LeftShift",        [](Tensor a, Tensor b) { return Apply(kShiftLeft, a, ShiftAmount(b)); }},
    {"MulNoNan",         [](Tensor a, Tensor b) { return Select(Equal(b, 0), 0, a * b); }},
    {"NextAfter",        [](Tensor a, Tensor b) { return ApplyChlo("next_after", {a, b}); }},
    {"Xdivy",            [](Tensor a, Tensor b) { return Select(Equal(a, 0), 0, a / b); }},
    {"Xlog1py",          [](Tensor a, Tensor b) { return Select(Equal(a, 0), 0, a * Apply(kLogPlusOne, b)); }},
    {"Xlogy",            [](Tensor a, Tensor b) { return Select(Equal(a, 0), 0, a * Log(b)); }},

    {"Equal",            Equality<true>},
    {"NotEqual",         Equality<false>},
    {"Greater",          [](Tensor a, Tensor b) { return a > b; }},
    {"GreaterEqual",     [](Tensor a, Tensor b) { return a >= b; }},
    {"Less",             [](Tensor a, Tensor b) { return a < b; }},
    {"LessEqual",        [](Tensor a, Tensor b) { return a <= b; }},
    {"ApproximateEqual", [](const Call& call) { return Abs(call[0] - call[1]) < call.node.Float("tolerance", 1e-5F); }},

    {"EluGrad",          [](Tensor g, Tensor y) { return Select(y < 0, g * (y + 1), g); }},
    {"InvGrad ReciprocalGrad", [](Tensor y, Tensor g) { return -g * Square(Conjugate(y)); }},
    {"Relu6Grad",        [](Tensor g, Tensor x) { return Select((x > 0) & (x < 6), g, 0); }},
    {"ReluGrad",         [](Tensor g, Tensor x) { return Select(x > 0, g, 0); }},
    {"RsqrtGrad",        [](Tensor y, Tensor g) { return -0.5 * g * Conjugate(y * y * y); }},
    {"SeluGrad",         [](Tensor g, Tensor y) { return g * Select(y < 0, y + kSeluScaledAlpha, kSeluScale); }},
    {"SigmoidGrad",      [](Tensor y, Tensor g) { return g * Conjugate(y * (1 - y)); }},
    {"SoftplusGrad",     [](Tensor g, Tensor x) { return g * Apply(kLogistic, x); }},
    {"SoftsignGrad",     [](Tensor g, Tensor x) { return g / Square(1 + Abs(x)); }},
    {"SqrtGrad",         [](Tensor y, Tensor g) { return 0.5 * g / Conjugate(y); }},
    {"TanhGrad",         [](Tensor y, Tensor g) { return g * Conjugate(1 - y * y); }},
    {"LeakyReluGrad",    LeakyReluGradient},

    {"AccumulateNV2 AddN", AddAll},
    {"Bucketize",        Bucketize},
    {"Cast",             Cast},
    {"CheckNumerics CheckNumericsV2", CheckNumerics},
    {"FakeQuantWithMinMaxArgs", FakeQuantizeByAttributes},
    {"LeakyRelu",        LeakyRelu},
    {"Select",           SelectRows},
    {"Bitcast",          [](const Call& call) { return Bitcast(call[0], call.node.Element("type")); }},
    {"ClipByValue",      [](const Call& call) { return Max(Min(call[0], call[2]), call[1]); }},
    {"SelectV2",         [](const Call& call) { return Select(call[0], call[1], call[2]); }},
    {"FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel",
                         [](const Call& call) { return FakeQuantize(call, call[1], call[2]); }},
};
// clang-format on

}  // namespace

OpRows MathOps() { return kOps; }

}  // namespace berth::tensorflow
