// The composites that the core does in fewer steps than their decompositions, which spell out erf or a whole sort.
#include <numbers>

#include "base/error.h"
#include "compile/core/scalar_ops.h"
#include "compile/lower/named_ops.h"

namespace berth {
namespace {

using enum OpKind;

const Attributes& Settings(const Op& op) { return op.attributes.Dictionary("composite_attributes"); }

Values Decompose(Lowering& lowering, const Op& op, const Values& operands) {
  return lowering.Call(op.attributes.String("decomposition"), operands);
}

// A composite's name is only a convention, so any other use of it keeps the meaning that its decomposition gives.
template <Expr kFormula(Expr, const Attributes&)>
Values Activation(Lowering& lowering, const Op& op, const Values& operands) {
  const bool is_usual = op.operands.size() == 1 && op.results.size() == 1 && op.type().is_tensor() &&
                        op.type() == op.operands[0]->type && IsFloat(op.type().element());
  if (!is_usual) return Decompose(lowering, op, operands);
  const Expr x = lowering.Wrap(operands[0]);
  return {kFormula(x.Convert(WideType(x.element())), Settings(op)).Convert(x.element())};
}

Expr Erf(Expr x, const Attributes& /*settings*/) { return x.Apply(kErf); }

Expr Gelu(Expr x, const Attributes& settings) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  const Attribute* approximate = settings.Find("approximate");
  if (approximate != nullptr && (*approximate == Attribute("tanh") || *approximate == Attribute(true))) {
    return x * 0.5 * (1 + (sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x)).Apply(kTanh));
  }
  return x * 0.5 * (1 + (x * (1 / sqrt2)).Apply(kErf));
}

Expr Hardswish(Expr x, const Attributes& /*settings*/) { return x * Min(Max(x + 3, 0), 6) / 6; }

Values LowerTopK(Lowering& lowering, const Op& op, const Values& operands) {
  if (operands.size() != 1 || Settings(op).Find("k") == nullptr) return Decompose(lowering, op, operands);
  return TopK(lowering.builder(), operands[0], Settings(op).Int("k"));
}

constexpr NamedOp kComposites[] = {
    {"aten.gelu.default", OpInfo::kAny, Activation<Gelu>},
    {"aten.hardswish.default", OpInfo::kAny, Activation<Hardswish>},
    {"chlo.erf", OpInfo::kAny, Activation<Erf>},
    {"chlo.top_k", OpInfo::kAny, LowerTopK},
    {"tfl.gelu", OpInfo::kAny, Activation<Gelu>},
};

}  // namespace

Values LowerComposite(Lowering& lowering, const Op& op, const Values& operands) {
  std::optional<Values> known = LowerByName(kComposites, op.attributes.String("name"), lowering, op, operands);
  return known ? *known : Decompose(lowering, op, operands);
}

}  // namespace berth
