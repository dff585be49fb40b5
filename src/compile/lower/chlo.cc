// The ops of CHLO, the dialect of the functions that frameworks have and StableHLO lacks.
#include <cmath>
#include <sstream>

#include "base/error.h"
#include "compile/core/scalar_ops.h"
#include "compile/lower/named_ops.h"
#include "compile/lower/special_functions.h"

namespace berth {
namespace {

using enum OpKind;
using enum ElementType;
using Unary = Expr(Expr);
using Binary = Expr(Expr, Expr);

// The builder checks the shapes.
void RequireSameElement(const Values& operands) {
  if (operands[0]->type.element() == operands[1]->type.element()) return;
  throw InvalidArgument("the operands must be of one element type, got {} and {}", operands[0]->type,
                        operands[1]->type);
}

template <Unary kFunction>
Values OnFloats(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  const Expr x = lowering.Wrap(operands[0]);
  RequireFloat(x);
  return {kFunction(x.Convert(WideType(x.element()))).Convert(x.element())};
}

template <Unary kOfFloat, Unary kOfComplex>
Values OnFloatsOrComplex(Lowering& lowering, const Op& op, const Values& operands) {
  const Expr x = lowering.Wrap(operands[0]);
  if (!IsComplex(x.element())) return OnFloats<kOfFloat>(lowering, op, operands);
  return {kOfComplex(x.Convert(kC128)).Convert(x.element())};
}

template <Unary kFunction>
Expr InDouble(Expr x) {
  return kFunction(x.Convert(kF64));
}

template <Binary kFunction>
Values OnTwoDoubles(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  RequireFloat(operands[0]);
  RequireSameElement(operands);
  const Expr result = kFunction(lowering.Wrap(operands[0]).Convert(kF64), lowering.Wrap(operands[1]).Convert(kF64));
  return {result.Convert(operands[0]->type.element())};
}

Expr Erf(Expr x) { return x.Apply(kErf); }
Expr IsInfinite(Expr x) { return Equal(Abs(x), HUGE_VAL); }
Expr IsNegativeInfinity(Expr x) { return Equal(x, -HUGE_VAL); }
Expr IsPositiveInfinity(Expr x) { return Equal(x, HUGE_VAL); }

template <Unary kTest>
Values TestFloats(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  RequireFloat(operands[0]);
  return {kTest(lowering.Wrap(operands[0]).Convert(WideType(operands[0]->type.element())))};
}

// The StableHLO op of the same meaning.
template <OpKind kKind>
Values As(Lowering& lowering, const Op& op, const Values& operands) {
  return lowering.LowerStandIn(kKind, operands, {operands.back()->type.WithElement(op.type().element())});
}

Values LowerCompare(Lowering& lowering, const Op& op, const Values& operands) {
  return lowering.LowerStandIn(kCompare, operands, {operands[0]->type.WithElement(kBool)}, op.attributes);
}

// Gives the operands one shape first: as NumPy does, unless `broadcast_dimensions` places the one of lower rank.
template <LowerFunction kLower>
Values Broadcasting(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const Dims placed = ListedInts(op.attributes, "broadcast_dimensions");
  int rank = 0;
  for (const Value* operand : operands) rank = std::max(rank, operand->type.rank());

  Values aligned = operands;
  Dims dims;
  for (Value*& operand : aligned) {
    const int own_rank = operand->type.rank();
    const Dims mapping = own_rank == rank || placed.empty() ? Sequence(own_rank, rank - own_rank) : placed;
    if (std::ssize(mapping) != own_rank || std::ssize(OtherDimensions(rank, mapping)) != rank - own_rank) {
      throw InvalidArgument("broadcast_dimensions {} cannot place {} in rank {}", ToString(placed), operand->type,
                            rank);
    }
    Dims own_dims(rank, 1);
    for (int i = 0; i < own_rank; ++i) own_dims[mapping[i]] = operand->type.dim(i);
    operand = builder.Broadcast(operand, own_dims, mapping);
    dims = BroadcastShape(dims, own_dims);
  }
  for (Value*& operand : aligned) operand = builder.Broadcast(operand, dims, Sequence(rank));
  return kLower(lowering, op, aligned);
}

Values LowerConjugate(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  const Expr z = lowering.Wrap(operands[0]);
  return {IsComplex(z.element()) ? Apply(kComplex, z.Apply(kReal), -z.Apply(kImag)) : z};
}

// The value is a number, or `#complex.number<:f32 1.0, 2.0>`, which the reader leaves as text.
Values LowerConstantLike(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const Type& type = operands[0]->type;
  const Attribute* value = op.attributes.Find("value");
  Value* scalar = nullptr;
  if (value != nullptr && value->As<int64_t>() != nullptr) {
    scalar = lowering.Wrap(operands[0]).Like(*value->As<int64_t>());
  } else if (value != nullptr && value->As<bool>() != nullptr) {
    scalar = builder.Integer(kBool, *value->As<bool>() ? 1 : 0);
  } else if (value != nullptr && value->As<std::string>() != nullptr) {
    double real = 0;
    double imaginary = 0;
    std::istringstream text(*value->As<std::string>());
    text.imbue(std::locale::classic());
    std::string prefix;
    char comma = 0;
    if (!(text >> prefix >> real >> comma >> imaginary)) throw InvalidArgument("'{}' is not a number", text.str());
    scalar = builder.Convert(builder.Apply(kComplex, {builder.Number(kF64, real), builder.Number(kF64, imaginary)}),
                             type.element());
  } else {
    scalar = builder.Number(type.element(), op.attributes.Float("value"));
  }
  return {builder.Broadcast(scalar, type.dims())};
}

// The high half of a product of 64-bit integers, from the products of their halves.
Expr HighProduct64(Expr a, Expr b) {
  constexpr uint64_t kLowHalf = 0xFFFFFFFF;
  const Expr x = a.Bitcast(kU64);
  const Expr y = b.Bitcast(kU64);
  const Expr first_cross = (x >> 32) * (y & kLowHalf) + (((x & kLowHalf) * (y & kLowHalf)) >> 32);
  const Expr second_cross = (x & kLowHalf) * (y >> 32) + (first_cross & kLowHalf);
  const Expr high = ((x >> 32) * (y >> 32) + (first_cross >> 32) + (second_cross >> 32)).Bitcast(a.element());
  // A negative factor was read as 2^64 more than it is.
  return IsSigned(a.element()) ? high - Select(a < 0, b, 0) - Select(b < 0, a, 0) : high;
}

Values LowerMulhi(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  const Expr a = lowering.Wrap(operands[0]);
  const Expr b = lowering.Wrap(operands[1]);
  RequireSameElement(operands);
  if (!IsInteger(a.element())) throw InvalidArgument("the operands must hold integers, got {}", a.type());
  const int bits = BitWidth(a.element());
  if (bits == 64) return {HighProduct64(a, b)};
  const ElementType wide = IsSigned(a.element()) ? SignedType(2 * bits) : UnsignedType(2 * bits);
  return {((a.Convert(wide) * b.Convert(wide)) >> bits).Convert(a.element())};
}

// Works on the bits, so that it steps through the subnormals that arithmetic treats as zero.
Values LowerNextAfter(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  RequireFloat(operands[0]);
  RequireSameElement(operands);
  const Expr from = lowering.Wrap(operands[0]);
  const Expr to = lowering.Wrap(operands[1]);
  const int width = BitWidth(from.element());
  if (width == 6 || from.element() == kF8E8M0FNU) throw Unimplemented("{} is not supported", from.element());
  const uint64_t sign = uint64_t{1} << (width - 1);
  const Expr from_bits = from.Bitcast(UnsignedType(width));
  const Expr to_bits = to.Bitcast(UnsignedType(width));
  const Expr from_magnitude = from_bits & (sign - 1);
  const Expr to_magnitude = to_bits & (sign - 1);

  const Expr shrinks = (from_magnitude > to_magnitude) | ((from_bits ^ to_bits) >= sign);
  Expr next = Select(shrinks, from_bits - 1, from_bits + 1);
  // Some types have no -0, and use its bits for NaN.
  const bool has_negative_zero = !std::isnan(Scalar::FromBits(from.element(), sign).AsDouble());
  if (!has_negative_zero) next = Select(Equal(next, sign), 0, next);
  next = Select(Equal(from_magnitude, 0), (to_bits & sign) | 1, next);
  next = Select(Equal(from_bits, to_bits) | Equal(from_magnitude | to_magnitude, 0), to_bits, next);
  return {Select(IsNan(from), from, Select(IsNan(to), to, next.Bitcast(from.element())))};
}

Values LowerSquare(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  const Expr z = lowering.Wrap(operands[0]);
  if (!IsComplex(z.element())) return {z * z};
  const Expr x = z.Apply(kReal);
  const Expr y = z.Apply(kImag);
  return {Apply(kComplex, Select(Equal(Abs(x), Abs(y)) & (Abs(x) < HUGE_VAL), 0, (x - y) * (x + y)), 2 * (x * y))};
}

Values LowerTopK(Lowering& lowering, const Op& op, const Values& operands) {
  const bool takes_largest = op.attributes.Find("largest") == nullptr || op.attributes.Bool("largest");
  return TopK(lowering.builder(), operands[0], op.attributes.Int("k"), takes_largest);
}

// clang-format off
constexpr NamedOp kOps[] = {
    {"chlo.acos",                             1, OnFloatsOrComplex<special::Acos, special::ComplexAcos>},
    {"chlo.acosh",                            1, OnFloatsOrComplex<special::Acosh, special::ComplexAcosh>},
    {"chlo.asin",                             1, OnFloatsOrComplex<special::Asin, special::ComplexAsin>},
    {"chlo.asinh",                            1, OnFloatsOrComplex<special::Asinh, special::ComplexAsinh>},
    {"chlo.atan",                             1, OnFloatsOrComplex<special::Atan, special::ComplexAtan>},
    {"chlo.atanh",                            1, OnFloatsOrComplex<special::Atanh, special::ComplexAtanh>},
    {"chlo.bessel_i1e",                       1, OnFloats<special::BesselI1e>},
    {"chlo.broadcast_add",                    2, Broadcasting<As<kAdd>>},
    {"chlo.broadcast_and",                    2, Broadcasting<As<kAnd>>},
    {"chlo.broadcast_atan2",                  2, Broadcasting<As<kAtan2>>},
    {"chlo.broadcast_compare",                2, Broadcasting<LowerCompare>},
    {"chlo.broadcast_complex",                2, Broadcasting<As<kComplex>>},
    {"chlo.broadcast_divide",                 2, Broadcasting<As<kDivide>>},
    {"chlo.broadcast_maximum",                2, Broadcasting<As<kMaximum>>},
    {"chlo.broadcast_minimum",                2, Broadcasting<As<kMinimum>>},
    {"chlo.broadcast_multiply",               2, Broadcasting<As<kMultiply>>},
    {"chlo.broadcast_next_after",             2, Broadcasting<LowerNextAfter>},
    {"chlo.broadcast_or",                     2, Broadcasting<As<kOr>>},
    {"chlo.broadcast_polygamma",              2, Broadcasting<OnTwoDoubles<special::Polygamma>>},
    {"chlo.broadcast_power",                  2, Broadcasting<As<kPower>>},
    {"chlo.broadcast_remainder",              2, Broadcasting<As<kRemainder>>},
    {"chlo.broadcast_select",                 3, Broadcasting<As<kSelect>>},
    {"chlo.broadcast_shift_left",             2, Broadcasting<As<kShiftLeft>>},
    {"chlo.broadcast_shift_right_arithmetic", 2, Broadcasting<As<kShiftRightArithmetic>>},
    {"chlo.broadcast_shift_right_logical",    2, Broadcasting<As<kShiftRightLogical>>},
    {"chlo.broadcast_subtract",               2, Broadcasting<As<kSubtract>>},
    {"chlo.broadcast_xor",                    2, Broadcasting<As<kXor>>},
    {"chlo.broadcast_zeta",                   2, Broadcasting<OnTwoDoubles<special::Zeta>>},
    {"chlo.conj",                             1, LowerConjugate},
    {"chlo.constant",                         0, LowerConstant},
    {"chlo.constant_like",                    1, LowerConstantLike},
    {"chlo.cosh",                             1, OnFloatsOrComplex<special::Cosh, special::ComplexCosh>},
    {"chlo.digamma",                          1, OnFloats<InDouble<special::Digamma>>},
    {"chlo.erf",                              1, OnFloats<Erf>},
    {"chlo.erf_inv",                          1, OnFloats<special::ErfInv>},
    {"chlo.erfc",                             1, OnFloats<special::Erfc>},
    {"chlo.is_inf",                           1, TestFloats<IsInfinite>},
    {"chlo.is_neg_inf",                       1, TestFloats<IsNegativeInfinity>},
    {"chlo.is_pos_inf",                       1, TestFloats<IsPositiveInfinity>},
    {"chlo.lgamma",                           1, OnFloats<InDouble<special::Lgamma>>},
    {"chlo.mulhi",                            2, LowerMulhi},
    {"chlo.next_after",                       2, LowerNextAfter},
    {"chlo.polygamma",                        2, OnTwoDoubles<special::Polygamma>},
    {"chlo.ragged_dot",                       3, LowerRaggedDot},
    {"chlo.scan",                  OpInfo::kAny, LowerScan},
    {"chlo.sinh",                             1, OnFloatsOrComplex<special::Sinh, special::ComplexSinh>},
    {"chlo.square",                           1, LowerSquare},
    {"chlo.tan",                              1, As<kTan>},
    {"chlo.top_k",                            1, LowerTopK},
    {"chlo.zeta",                             2, OnTwoDoubles<special::Zeta>},
};
// clang-format on

}  // namespace

std::span<const NamedOp> ChloOps() { return kOps; }

}  // namespace berth
