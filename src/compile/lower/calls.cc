// Control flow, calls, tuples and tokens.
#include "base/error.h"
#include "compile/core/core_ops.h"
#include "compile/lower/host_calls.h"
#include "compile/lower/lapack_calls.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

// The ops of CHLO that the core does better than their decompositions.
std::optional<Values> LowerKnownChlo(Lowering& lowering, std::string_view name, const Attributes& attributes,
                                     const Values& operands) {
  if (operands.size() != 1) return std::nullopt;
  if (name == "chlo.top_k") return TopK(lowering.builder(), operands[0], attributes.Int("k"));
  if (name == "chlo.erf" && IsFloat(operands[0]->type.element())) {
    return Values{lowering.builder().Apply(OpKind::kErf, operands)};
  }
  return std::nullopt;
}

}  // namespace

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

Values LowerComposite(Lowering& lowering, const Op& op, const Values& operands) {
  const Attributes& attributes = op.attributes;
  std::optional<Values> known =
      LowerKnownChlo(lowering, attributes.String("name"), attributes.Dictionary("composite_attributes"), operands);
  return known ? *known : lowering.Call(attributes.String("decomposition"), operands);
}

Values LowerForeign(Lowering& lowering, const Op& op, const Values& operands) {
  std::optional<Values> known = LowerKnownChlo(lowering, op.name(), op.attributes, operands);
  if (!known) throw Unimplemented("this op is not supported");
  return *known;
}

Values LowerCustomCall(Lowering& lowering, const Op& op, const Values& operands) {
  const std::string& target = op.attributes.String("call_target_name");
  // These only say where a value lives, which on one device is settled.
  if (target == "Sharding" || target == "annotate_device_placement") return operands;
  if (target == "shape_assertion") {
    if (IsSplatOf(operands.at(0), 1)) return {};
    throw InvalidArgument("the arguments' shapes break a constraint that the program was exported with")
        .WithAdvice("Pass arguments whose shapes fit the exported signature, with equal sizes for equal symbols.");
  }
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
