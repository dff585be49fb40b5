#include "compile/lower/named_ops.h"

#include "base/error.h"

namespace berth {
namespace {

void CheckResults(const Op& op, const Values& results) {
  const std::vector<Type> declared = TypesOf(op.results);
  const std::vector<Type> computed = TypesOf(results);
  // An op on scalars may be in a region that is applied to whole tensors.
  const auto fits = [&](const Type& wanted, const Type& given) {
    return wanted.kind() == Type::Kind::kToken || Accepts(wanted, IsOnScalars(op) ? given.WithDims({}) : given);
  };
  if (std::ranges::equal(declared, computed, fits)) return;
  throw InvalidArgument("the results are declared as {}, and the operands give {}", Type::Tuple(declared),
                        Type::Tuple(computed));
}

}  // namespace

std::optional<Values> LowerByName(std::span<const NamedOp> table, std::string_view name, Lowering& lowering,
                                  const Op& op, const Values& operands) {
  const auto row = std::ranges::find(table, name, &NamedOp::name);
  if (row == table.end()) return std::nullopt;
  if (row->operand_count != OpInfo::kAny && std::ssize(operands) != row->operand_count) {
    throw InvalidArgument("{} takes {} operands, got {}", name, row->operand_count, operands.size());
  }
  if (op.results.empty() && op.kind != OpKind::kCustomCall) throw InvalidArgument("{} must have a result", name);
  Values results = row->lower(lowering, op, operands);
  CheckResults(op, results);
  return results;
}

int64_t KnownInt(const Value* value) {
  if (value->type.element_count() != 1) throw InvalidArgument("expected one integer, got {}", value->type);
  return KnownInts(value)[0];
}

Dims ListedInts(const Attributes& attributes, std::string_view name) {
  const Attribute* attribute = attributes.Find(name);
  if (attribute == nullptr) return {};
  if (const auto* literal = attribute->As<Literal>()) return literal->ToInts();
  const auto* list = attribute->As<Attribute::List>();
  if (list == nullptr) return attributes.Ints(name);
  Dims ints;
  for (const Attribute& item : *list) {
    if (item.As<int64_t>() == nullptr) throw InvalidArgument("the attribute '{}' must hold integers", name);
    ints.push_back(*item.As<int64_t>());
  }
  return ints;
}

void RequireFloat(const Value* value) {
  if (!IsFloat(value->type.element())) throw InvalidArgument("the operand must hold floats, got {}", value->type);
}

}  // namespace berth
