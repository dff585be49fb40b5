// The ops of MLIR's shape, arith and tensor dialects that programs compute shapes with. A shape is a vector of i64 and
// an index is an i64 scalar; both fold to constants, since the shapes of the arguments are known.
#include "base/error.h"
#include "compile/lower/named_ops.h"

namespace berth {
namespace {

using enum OpKind;
using enum ElementType;

Values Index(Lowering& lowering, int64_t value) { return {lowering.builder().Integer(kI64, value)}; }

Values Shape(Lowering& lowering, const Dims& dims) {
  return {lowering.builder().Constant(Literal::FromInts(kI64, {std::ssize(dims)}, dims))};
}

int64_t SizeAt(const Dims& dims, const Value* position) {
  const int64_t axis = KnownInt(position);
  if (axis < 0 || axis >= std::ssize(dims)) throw InvalidArgument("{} has no dimension {}", ToString(dims), axis);
  return dims[axis];
}

template <OpKind kKind>
Values As(Lowering& lowering, const Op& op, const Values& operands) {
  return lowering.LowerStandIn(kKind, operands, {op.type()});
}

Values LowerCompareIntegers(Lowering& lowering, const Op& op, const Values& operands) {
  // The generic form numbers the predicates in this order.
  constexpr std::string_view kPredicates[] = {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"};
  constexpr std::string_view kDirections[] = {"EQ", "NE", "LT", "LE", "GT", "GE", "LT", "LE", "GT", "GE"};
  const Attribute* given = op.attributes.Find("predicate");
  const int64_t number = given != nullptr && given->As<std::string>() != nullptr
                             ? std::ranges::find(kPredicates, *given->As<std::string>()) - kPredicates
                             : op.attributes.Int("predicate");
  if (number < 0 || number >= std::ssize(kPredicates))
    throw InvalidArgument("the predicate is not one of arith.cmpi's");
  Values compared = operands;
  for (Value*& operand : compared) {
    const ElementType type = operand->type.element();
    if (kPredicates[number].starts_with('u') && IsSigned(type)) {
      operand = lowering.builder().Bitcast(operand, UnsignedType(BitWidth(type)));
    }
  }
  return lowering.LowerStandIn(kCompare, compared, {op.type()},
                               {{"comparison_direction", std::string(kDirections[number])}});
}

Values LowerBroadcastShapes(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  Dims dims;
  for (const Value* shape : operands) dims = BroadcastShape(dims, KnownInts(shape));
  return Shape(lowering, dims);
}

Values LowerRequireBroadcastable(Lowering& lowering, const Op& op, const Values& operands) {
  LowerBroadcastShapes(lowering, op, operands);
  return {lowering.builder().Integer(kBool, 1)};
}

Values LowerConstantShape(Lowering& lowering, const Op& op, const Values& /*operands*/) {
  return Shape(lowering, ListedInts(op.attributes, "shape"));
}

Values LowerConstantSize(Lowering& lowering, const Op& op, const Values& /*operands*/) {
  return Index(lowering, op.attributes.Int("value"));
}

Values LowerDimension(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  return Index(lowering, SizeAt(operands[0]->type.dims(), operands[1]));
}

Values LowerExtent(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  return Index(lowering, SizeAt(KnownInts(operands[0]), operands[1]));
}

Values LowerElementCount(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  return {lowering.builder().Fold(kMultiply, operands[0], Sequence(operands[0]->type.rank()))};
}

Values LowerRank(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  return Index(lowering, operands[0]->type.element_count());
}

Values LowerShapeOf(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  return Shape(lowering, operands[0]->type.dims());
}

Values LowerExtract(Lowering& lowering, const Op& op, const Values& operands) {
  if (operands.empty()) throw InvalidArgument("there must be a tensor to extract from");
  const Type& type = operands[0]->type;
  const Dims ones(type.rank(), 1);
  const Values element = lowering.LowerStandIn(kDynamicSlice, operands, {type.WithDims(ones)}, {{"slice_sizes", ones}});
  return lowering.LowerStandIn(kReshape, element, {op.type()});
}

Values LowerFromElements(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const Dims dims = op.type().is_static() ? op.type().dims() : Dims{std::ssize(operands)};
  if (operands.empty()) return {builder.Reshape(builder.Zeros(Type(op.type().element(), {0})), dims)};
  Values elements;
  for (Value* operand : operands)
    elements.push_back(builder.Convert(builder.Reshape(operand, {1}), op.type().element()));
  return {builder.Reshape(builder.Concatenate(elements, 0), dims)};
}

// clang-format off
constexpr NamedOp kOps[] = {
    {"arith.addi",                          2, As<kAdd>},
    {"arith.andi",                          2, As<kAnd>},
    {"arith.cmpi",                          2, LowerCompareIntegers},
    {"arith.constant",                      0, LowerConstant},
    {"arith.divsi",                         2, As<kDivide>},
    {"arith.extsi",                         1, As<kConvert>},
    {"arith.index_cast",                    1, As<kConvert>},
    {"arith.maxsi",                         2, As<kMaximum>},
    {"arith.minsi",                         2, As<kMinimum>},
    {"arith.muli",                          2, As<kMultiply>},
    {"arith.ori",                           2, As<kOr>},
    {"arith.remsi",                         2, As<kRemainder>},
    {"arith.select",                        3, As<kSelect>},
    {"arith.subi",                          2, As<kSubtract>},
    {"arith.trunci",                        1, As<kConvert>},
    {"shape.broadcast",          OpInfo::kAny, LowerBroadcastShapes},
    {"shape.const_shape",                   0, LowerConstantShape},
    {"shape.const_size",                    0, LowerConstantSize},
    {"shape.cstr_broadcastable", OpInfo::kAny, LowerRequireBroadcastable},
    {"shape.dim",                           2, LowerDimension},
    {"shape.from_extents",       OpInfo::kAny, LowerFromElements},
    {"shape.get_extent",                    2, LowerExtent},
    {"shape.num_elements",                  1, LowerElementCount},
    {"shape.rank",                          1, LowerRank},
    {"shape.shape_of",                      1, LowerShapeOf},
    {"shape.to_extent_tensor",              1, Forward},
    {"tensor.cast",                         1, Forward},
    {"tensor.dim",                          2, LowerDimension},
    {"tensor.extract",           OpInfo::kAny, LowerExtract},
    {"tensor.from_elements",     OpInfo::kAny, LowerFromElements},
};
// clang-format on

}  // namespace

std::span<const NamedOp> ShapeOps() { return kOps; }

}  // namespace berth
