// Constants and elementwise ops.
#include "import/tensorflow/translate/emitter.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

// Sizes and axes are held one by one, so a few bytes must not be able to stand for billions of them.
constexpr int64_t kMaxKnownInts = 1 << 24;

Tensor Compare(const char* direction, Operand a, Operand b) {
  const Tensors pair = Operand::Pair(a, b);
  return pair[0].emitter().EmitOne(kCompare, pair, pair[0].type().WithElement(kBool),
                                   {{"comparison_direction", std::string(direction)}});
}

const Literal& KnownElement(Tensor x) {
  if (x.count() != 1 || IsComplex(x.element())) throw InvalidArgument("expected one number, got {}", x.type());
  return x.emitter().Known(x);
}

}  // namespace

int64_t Tensor::dim(int64_t axis) const { return type().dim(Axis(axis, rank())); }

Values ValuesOf(const Tensors& tensors) {
  Values values;
  for (const Tensor tensor : tensors) values.push_back(tensor.value());
  return values;
}

int64_t Axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) throw InvalidArgument("a tensor of rank {} has no axis {}", rank, axis);
  return axis < 0 ? axis + rank : axis;
}

Tensor RequireRank(Tensor x, int64_t rank) {
  if (x.rank() != rank) throw InvalidArgument("expected a tensor of rank {}, got {}", rank, x.type());
  return x;
}

Tensor RequireDims(Tensor x, const Dims& dims) {
  if (x.dims() != dims) throw InvalidArgument("expected a tensor of shape {}, got {}", ToString(dims), x.type());
  return x;
}

Tensor Full(Emitter& emitter, const Type& type, double value) {
  std::vector<std::byte> bytes(ByteWidth(type.element()));
  Scalar::FromDouble(PartType(type.element()), value).Store(bytes.data());
  return emitter.Constant(Literal(type, std::move(bytes)));
}

Tensor FullLike(Tensor x, double value) { return Full(x.emitter(), x.type(), value); }

Tensor Integer(Emitter& emitter, ElementType element, int64_t value) {
  return emitter.Constant(Literal({}, Scalar::FromInt(element, value)));
}

Tensor Integers(Emitter& emitter, ElementType element, const Dims& values) {
  return emitter.Constant(Literal::FromInts(element, {std::ssize(values)}, values));
}

Tensor Floats(Emitter& emitter, const Type& type, const std::vector<double>& values) {
  const size_t width = ByteWidth(type.element());
  std::vector<std::byte> bytes(values.size() * width);
  for (size_t i = 0; i < values.size(); ++i) {
    Scalar::FromDouble(PartType(type.element()), values[i]).Store(&bytes[i * width]);
  }
  return emitter.Constant(Literal(type, std::move(bytes)));
}

Tensor Iota(Emitter& emitter, const Type& type, int64_t axis) {
  return emitter.EmitOne(kIota, {}, type, {{"iota_dimension", axis}});
}

bool IsConstant(Tensor x) { return x.emitter().IsConstant(x); }

Dims KnownInts(Tensor x) {
  if ((!IsInteger(x.element()) && x.element() != kBool) || x.count() > kMaxKnownInts) {
    throw InvalidArgument("expected a list of integers, got {}", x.type());
  }
  return x.count() == 0 ? Dims() : x.emitter().Known(x).ToInts();
}

int64_t KnownInt(Tensor x) { return KnownElement(x).at(0).ConvertTo(kI64).AsInt(); }
double KnownNumber(Tensor x) { return KnownElement(x).at(0).ConvertTo(kF64).AsDouble(); }

Dims KnownShape(Tensor x) {
  Dims dims = KnownInts(x);
  if (!Type(kBool, dims).is_static()) throw InvalidArgument("the shape {} has a negative size", ToString(dims));
  return dims;
}

Tensor Operand::Like(const Type& type, Emitter& emitter) const {
  if (const auto* tensor = std::get_if<Tensor>(&value_)) return BroadcastTo(*tensor, type.dims());
  if (const auto* real = std::get_if<double>(&value_)) return Full(emitter, type, *real);
  const int64_t integer = std::get<int64_t>(value_);
  if (IsComplex(type.element())) return Full(emitter, type, static_cast<double>(integer));
  return emitter.Constant(Literal(type.dims(), Scalar::FromInt(type.element(), integer)));
}

Tensors Operand::Pair(const Operand& a, const Operand& b, const Dims& dims) {
  const Tensor* leader = std::get_if<Tensor>(&a.value_);
  const Tensor* other = std::get_if<Tensor>(&b.value_);
  if (leader == nullptr) std::swap(leader, other);
  BERTH_CHECK(leader != nullptr);
  const Dims shared = other == nullptr ? leader->dims() : BroadcastShape(leader->dims(), other->dims());
  const Type type(leader->element(), BroadcastShape(shared, dims));
  return {a.Like(type, leader->emitter()), b.Like(type, leader->emitter())};
}

Tensor Apply(OpKind kind, Tensor x) {
  const bool takes_part = kind == kAbs || kind == kReal || kind == kImag;
  const ElementType element = kind == kIsFinite ? kBool : takes_part ? PartType(x.element()) : x.element();
  return x.emitter().EmitOne(kind, {x}, x.type().WithElement(element));
}

Tensor Apply(OpKind kind, Operand a, Operand b) {
  const Tensors pair = Operand::Pair(a, b);
  const Type& type = pair[0].type();
  const ElementType complex = type.element() == kF64 ? kC128 : kC64;
  return pair[0].emitter().EmitOne(kind, pair, kind == kComplex ? type.WithElement(complex) : type);
}

Tensor ApplyChlo(std::string_view name, const Tensors& operands) {
  const Tensors shaped = operands.size() == 2 ? Operand::Pair(operands[0], operands[1]) : operands;
  return shaped[0].emitter().EmitOne(kForeign, shaped, shaped[0].type(), {{"op_name", fmt::format("chlo.{}", name)}});
}

Tensor Select(Tensor condition, Operand if_true, Operand if_false) {
  const Tensors pair = Operand::Pair(if_true, if_false, condition.dims());
  return condition.emitter().EmitOne(kSelect, {BroadcastTo(condition, pair[0].dims()), pair[0], pair[1]},
                                     pair[0].type());
}

Tensor Convert(Tensor x, ElementType element) {
  return x.element() == element ? x : x.emitter().EmitOne(kConvert, {x}, x.type().WithElement(element));
}

Tensor Bitcast(Tensor x, ElementType element) {
  const int from_width = ByteWidth(x.element());
  const int to_width = ByteWidth(element);
  Dims dims = x.dims();
  if (from_width > to_width) dims.push_back(from_width / to_width);
  if (from_width < to_width) dims.erase(dims.begin() + Axis(-1, x.rank()));
  return x.emitter().EmitOne(kBitcastConvert, {x}, Type(element, dims));
}

Tensor Widen(Tensor x) { return x.element() == kF16 || x.element() == kBF16 ? Convert(x, kF32) : x; }

Tensor operator+(Operand a, Operand b) { return Apply(kAdd, a, b); }
Tensor operator-(Operand a, Operand b) { return Apply(kSubtract, a, b); }
Tensor operator*(Operand a, Operand b) { return Apply(kMultiply, a, b); }
Tensor operator/(Operand a, Operand b) { return Apply(kDivide, a, b); }
Tensor operator%(Operand a, Operand b) { return Apply(kRemainder, a, b); }
Tensor operator&(Operand a, Operand b) { return Apply(kAnd, a, b); }
Tensor operator|(Operand a, Operand b) { return Apply(kOr, a, b); }
Tensor Min(Operand a, Operand b) { return Apply(kMinimum, a, b); }
Tensor Max(Operand a, Operand b) { return Apply(kMaximum, a, b); }

Tensor operator<(Operand a, Operand b) { return Compare("LT", a, b); }
Tensor operator<=(Operand a, Operand b) { return Compare("LE", a, b); }
Tensor operator>(Operand a, Operand b) { return Compare("GT", a, b); }
Tensor operator>=(Operand a, Operand b) { return Compare("GE", a, b); }
Tensor Equal(Operand a, Operand b) { return Compare("EQ", a, b); }
Tensor NotEqual(Operand a, Operand b) { return Compare("NE", a, b); }

Tensor operator-(Tensor x) { return Apply(kNegate, x); }
Tensor operator~(Tensor x) { return Apply(kNot, x); }
Tensor Abs(Tensor x) { return IsUnsigned(x.element()) ? x : Apply(kAbs, x); }
Tensor Exp(Tensor x) { return Apply(kExponential, x); }
Tensor Log(Tensor x) { return Apply(kLog, x); }
Tensor Sqrt(Tensor x) { return Apply(kSqrt, x); }
Tensor Conjugate(Tensor x) { return IsComplex(x.element()) ? Apply(kComplex, Apply(kReal, x), -Apply(kImag, x)) : x; }

}  // namespace berth::tensorflow
