// The rules for control flow, tuples and ops that pass values on. Calls are checked with the call graph.
#include "ir/verify/checks.h"

namespace berth::verify {
namespace {

void RequireBranches(const Op& op) {
  RequireAtLeast("the number of branches", std::ssize(op.regions), 1);
  for (const Region& branch : op.regions) {
    RequireCount("a branch's arguments", branch.arguments.size(), 0);
    RequireSameTypes("values that a branch returns", branch.results, op.results);
  }
}

void If(const Op& op) {
  RequireScalar("the predicate", Operand(op, 0), ElementType::kBool);
  RequireBranches(op);
}

void Case(const Op& op) {
  RequireScalar("the index", Operand(op, 0), ElementType::kI32);
  RequireBranches(op);
}

void PassesOperandsOn(const Op& op) { RequireSameTypes("results", op.results, op.operands); }

void While(const Op& op) {
  RequireSameTypes("condition's arguments", op.regions[0].arguments, op.operands);
  RequirePredicate("the condition", op.regions[0]);
  RequireSameTypes("body's arguments", op.regions[1].arguments, op.operands);
  RequireSameTypes("values that the body returns", op.regions[1].results, op.operands);
  PassesOperandsOn(op);
}

void Tuple(const Op& op) { RequireSameType("the result", op.type(), Type::Tuple(TypesOf(op.operands))); }

void GetTupleElement(const Op& op) {
  const Type& tuple = Operand(op, 0);
  if (tuple.kind() != Type::Kind::kTuple) throw InvalidArgument("the operand must be a tuple, got {}", tuple);
  RequireSameType("the result", op.type(),
                  tuple.members()[DimensionAttribute(op, "index", std::ssize(tuple.members()))]);
}

void JoinsTokens(const Op& op) {
  for (const Value* operand : op.operands) RequireSameType("each operand", operand->type, Type::Token());
  RequireSameType("the result", op.type(), Type::Token());
}

// The part of a tuple that `path` leads to. Several values count as a tuple.
Type PartAt(std::span<Value* const> values, const Attribute::List& path) {
  Type part = values.size() == 1 ? values[0]->type : Type::Tuple(TypesOf(values));
  for (const Attribute& step : path) {
    const auto* index = step.As<int64_t>();
    RequireDimension("an index in an alias", index == nullptr ? -1 : *index, std::ssize(part.members()));
    part = Type(part.members()[*index]);
  }
  return part;
}

void CustomCall(const Op& op) {
  if (op.attributes.Find("output_operand_aliases") == nullptr) return;
  for (const Attribute& entry : ListAttribute(op.attributes, "output_operand_aliases")) {
    const auto* alias = entry.As<Attributes>();
    if (alias == nullptr) throw InvalidArgument("output_operand_aliases must hold aliases");
    const int64_t operand = alias->Int("operand_index");
    RequireDimension("an alias's operand_index", operand, std::ssize(op.operands));
    RequireSameType("a result that aliases an operand",
                    PartAt(op.results, ListAttribute(*alias, "output_tuple_indices")),
                    PartAt(std::span(op.operands).subspan(operand, 1), ListAttribute(*alias, "operand_tuple_indices")));
  }
}

// Their constraints involve the rest of the module.
void CheckedElsewhere(const Op& /*op*/) {}

using enum OpKind;
constexpr Rule kRules[] = {
    {kAfterAll, JoinsTokens, true},
    {kCall, CheckedElsewhere, true},
    {kCase, Case, true},
    {kComposite, CheckedElsewhere, true},
    {kCreateToken, JoinsTokens, true},
    {kCustomCall, CustomCall, true},
    {kGetTupleElement, GetTupleElement, true},
    {kIf, If, true},
    {kManualComputation, CheckedElsewhere, true},
    {kOptimizationBarrier, PassesOperandsOn, true},
    {kReshard, PassesOperandsOn, true},
    {kShardingConstraint, PassesOperandsOn, true},
    {kTuple, Tuple, true},
    {kWhile, While, true},
};

}  // namespace

std::span<const Rule> ControlRules() { return kRules; }

}  // namespace berth::verify
