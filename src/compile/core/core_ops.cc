#include "compile/core/core_ops.h"

namespace berth {

const Literal* LiteralOf(const Value* value) {
  const Op* constant = ProducedBy(value, OpKind::kConstant);
  return constant != nullptr ? &constant->attributes.Tensor("value") : nullptr;
}

std::optional<Scalar> SplatOf(const Value* value) {
  const Literal* literal = LiteralOf(value);
  if (literal == nullptr || !literal->is_splat() || IsComplex(value->type.element())) return std::nullopt;
  return literal->at(0);
}

bool IsSplatOf(const Value* value, double number) {
  const std::optional<Scalar> splat = SplatOf(value);
  return splat && splat->AsDouble() == number && *splat == Scalar::FromDouble(splat->type(), number);
}

AffineIndex LayoutOf(const Op& op) { return {op.attributes.Int("offset"), op.attributes.Ints("strides")}; }

std::optional<OpKind> CombinerOf(const Op& op) { return OpKindNamed(op.attributes.String("combiner")); }

Strided AsStrided(Value* value) {
  const Op* view = ProducedBy(value, OpKind::kView);
  if (view != nullptr && ProducedBy(view->operands[0], OpKind::kIota) == nullptr)
    return {view->operands[0], LayoutOf(*view)};
  return {value, AffineIndex::Dense(value->type.dims())};
}

bool IsReshape(const Op& op) {
  return op.kind == OpKind::kView && op.type().element_count() == op.operands[0]->type.element_count() &&
         LayoutOf(op).IsDense(op.type().dims());
}

}  // namespace berth
