#include "ir/ir.h"

#include "base/error.h"

namespace berth {

std::string ToString(const Location& location) {
  if (!location) return "";
  if (location->file.empty()) return location->scope;
  return location->line == 0 ? location->file : fmt::format("{}:{}", location->file, location->line);
}

std::string_view Op::name() const {
  return kind == OpKind::kForeign ? std::string_view(attributes.String("op_name")) : Info(kind).name;
}

Value* Function::AddArgument(Region& region, Type type) {
  const int index = static_cast<int>(region.arguments.size());
  Value* argument = &values_.emplace_back(Value{std::move(type), nullptr, index, value_count()});
  region.arguments.push_back(argument);
  return argument;
}

Op* Function::NewOp(OpKind kind, Values operands, std::span<const Type> result_types, Attributes attributes,
                    Location location) {
  Op& op = ops_.emplace_back(Op{kind, std::move(operands), {}, std::move(attributes), {}, std::move(location)});
  for (const Type& type : result_types) {
    const int index = static_cast<int>(op.results.size());
    op.results.push_back(&values_.emplace_back(Value{type, &op, index, value_count()}));
  }
  return &op;
}

const Function& Module::function(std::string_view function_name) const {
  const auto found = functions.find(function_name);
  if (found == functions.end()) throw NotFound("the module has no function named @{}", function_name);
  return found->second;
}

const Function& Module::entry() const {
  if (functions.contains("main")) return function("main");
  std::vector<const Function*> candidates;
  for (const auto& [function_name, candidate] : functions) {
    if (candidate.is_public) candidates.push_back(&candidate);
  }
  if (candidates.size() != 1) {
    throw InvalidArgument("the module has no @main and {} public functions", candidates.size())
        .WithAdvice("Name the function to run @main.");
  }
  return *candidates.front();
}

std::vector<Type> TypesOf(std::span<Value* const> values) {
  std::vector<Type> types;
  types.reserve(values.size());
  for (const Value* value : values) types.push_back(value->type);
  return types;
}

}  // namespace berth
