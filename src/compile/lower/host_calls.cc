#include "compile/lower/host_calls.h"

#include "base/error.h"
#include "compile/lower/custom_call.h"

namespace berth {
namespace {

Dims TokenPositions(const std::vector<Type>& types) {
  Dims positions;
  for (int64_t i = 0; i < std::ssize(types); ++i) {
    if (types[i].kind() == Type::Kind::kToken) positions.push_back(i);
    if (types[i].kind() == Type::Kind::kTuple) {
      throw Unimplemented("a host function cannot take or return a {}", types[i])
          .WithAdvice("Pass the tuple's members one by one.");
    }
  }
  return positions;
}

Dims Aliases(const Op& op, const Values& operands, const std::vector<Type>& results) {
  Dims aliases(results.size(), -1);
  for (const Attribute& entry : ListOrNothing(op.attributes, "output_operand_aliases")) {
    const Attributes& alias = *entry.As<Attributes>();
    const std::span<const Attribute> path = ListOrNothing(alias, "output_tuple_indices");
    const int64_t result = path.empty() ? 0 : *path[0].As<int64_t>();
    const int64_t operand = alias.Int("operand_index");
    if (operand >= std::ssize(operands) || operands[operand]->type != results.at(result)) {
      throw InvalidArgument("result {} must be of the type of operand {}, which it aliases", result, operand);
    }
    aliases[result] = operand;
  }
  return aliases;
}

}  // namespace

Values LowerHostCall(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const std::vector<Type> declared = DeclaredResults(op);
  Attributes attributes = {{"call_target_name", op.attributes.String("call_target_name")},
                           {"has_side_effect", op.attributes.Bool("has_side_effect")},
                           {"config", ConfigOf(op)},
                           {"operand_tokens", TokenPositions(TypesOf(op.operands))},
                           {"result_tokens", TokenPositions(declared)}};
  Values arguments = operands;
  const std::vector<Type> types = TakeResultTypes(op, declared, arguments);
  attributes.Set("aliases", Aliases(op, arguments, types));

  arguments = IntoOperandLayouts(builder, op, arguments);
  return OutOfResultLayouts(builder, op, builder.Emit(OpKind::kCustomCall, arguments, types, std::move(attributes)));
}

}  // namespace berth
