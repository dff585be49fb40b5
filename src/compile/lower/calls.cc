// Control flow, calls, tuples and tokens.
#include "base/error.h"
#include "compile/lower/host_calls.h"
#include "compile/lower/lapack_calls.h"
#include "compile/lower/lowering.h"
#include "compile/lower/named_ops.h"

namespace berth {

size_t LeafCount(const Type& type) {
  if (type.kind() != Type::Kind::kTuple) return 1;
  size_t count = 0;
  for (const Type& member : type.members()) count += LeafCount(member);
  return count;
}

Values LowerCall(Lowering& lowering, const Op& op, const Values& operands) {
  return lowering.Call(op.attributes.String("callee"), operands);
}

Values LowerCase(Lowering& lowering, const Op& op, const Values& operands) {
  return lowering.builder().Case(operands[0], static_cast<int>(op.regions.size()),
                                 [&](int branch) { return lowering.LowerRegion(op.regions[branch], {}); });
}

Values LowerIf(Lowering& lowering, const Op& op, const Values& operands) {
  return LowerCase(lowering, op, {(~lowering.Wrap(operands[0])).Convert(ElementType::kI32)});
}

Values LowerWhile(Lowering& lowering, const Op& op, const Values& operands) {
  return lowering.builder().While(
      operands, [&](const Values& carried) { return lowering.LowerRegion(op.regions[0], carried); },
      [&](const Values& carried) { return lowering.LowerRegion(op.regions[1], carried); });
}

Values LowerForeign(Lowering& lowering, const Op& op, const Values& operands) {
  const std::string_view name = op.name();
  if (auto results = LowerByName(name.starts_with("chlo.") ? ChloOps() : ShapeOps(), name, lowering, op, operands)) {
    return *results;
  }
  const Error error = Unimplemented("this op is not supported");
  throw name.starts_with("check.") ? error.WithAdvice("Run a self-checking file with `berth check`.") : error;
}

Values LowerCustomCall(Lowering& lowering, const Op& op, const Values& operands) {
  const std::string& target = op.attributes.String("call_target_name");
  if (auto results = LowerByName(CompilerCalls(), target, lowering, op, operands)) return *results;
  if (auto results = LowerLapackCall(lowering, op, operands)) return *results;
  return LowerHostCall(lowering, op, operands);
}

Values LowerGetTupleElement(Lowering& /*lowering*/, const Op& op, const Values& operands) {
  const auto* first = operands.begin();
  for (const Type& earlier : op.operands[0]->type.members().first(op.attributes.Int("index"))) {
    first += LeafCount(earlier);
  }
  return {first, first + LeafCount(op.type())};
}

Values LowerMap(Lowering& lowering, const Op& op, const Values& operands) {
  return lowering.MapRegion(op.regions[0], operands);
}

// Ops with effects run in program order, so a token has nothing to carry.
Values LowerToken(Lowering& lowering, const Op& /*op*/, const Values& /*operands*/) {
  return {lowering.builder().Zeros(Type(ElementType::kBool, {0}))};
}

}  // namespace berth
