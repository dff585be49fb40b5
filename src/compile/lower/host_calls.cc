#include "compile/lower/host_calls.h"

#include "base/error.h"

namespace berth {
namespace {

std::span<const Attribute> ListOrNothing(const Attributes& attributes, std::string_view name) {
  const Attribute* attribute = attributes.Find(name);
  if (attribute == nullptr) return {};
  const auto* list = attribute->As<Attribute::List>();
  if (list == nullptr) throw InvalidArgument("'{}' must be a list", name);
  return *list;
}

// JAX keeps the dictionary under the second name.
Attributes ConfigOf(const Op& op) {
  for (const std::string_view name : {"backend_config", "mhlo.backend_config"}) {
    const Attribute* config = op.attributes.Find(name);
    if (config != nullptr && config->As<Attributes>() != nullptr) return *config->As<Attributes>();
  }
  return {};
}

// A call may return its results as the members of one tuple.
std::vector<Type> DeclaredResults(const Op& op) {
  if (op.results.size() != 1 || op.type().kind() != Type::Kind::kTuple) return TypesOf(op.results);
  return {op.type().members().begin(), op.type().members().end()};
}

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

// The dimensions of the i-th array in the order that they lie in memory, slowest first.
Dims MemoryOrder(std::span<const Attribute> layouts, size_t i, const Type& type) {
  const Dims row_major = Sequence(type.rank());
  if (i >= layouts.size() || type.rank() <= 1) return row_major;
  const auto* layout = layouts[i].As<Literal>();
  const bool fits =
      layout != nullptr && IsInteger(layout->type().element()) && layout->type().dims() == Dims{type.rank()};
  const Dims fastest_first = fits ? layout->ToInts() : Dims();
  if (!std::ranges::is_permutation(fastest_first, row_major)) {
    throw InvalidArgument("the layout of {} must list each of its dimensions once", type);
  }
  return {fastest_first.rbegin(), fastest_first.rend()};
}

// A function sees an array's own shape whatever its layout, so these two move elements and keep the shape.
Value* IntoLayout(Builder& builder, Value* value, const Dims& order) {
  return builder.Reshape(builder.Transpose(value, order), value->type.dims());
}

Value* OutOfLayout(Builder& builder, Value* value, const Dims& order) {
  const Dims& dims = value->type.dims();
  return builder.Broadcast(builder.Reshape(value, Picked(dims, order)), dims, order);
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

// A program with unknown dimensions passes the shape of each result, as its last operands. Takes those off.
std::vector<Type> TakeResultTypes(const Op& op, std::vector<Type> types, Values& operands) {
  if (op.attributes.Find("indices_of_shape_operands") != nullptr) {
    if (operands.size() < types.size()) throw InvalidArgument("each result needs an operand that gives its shape");
    const size_t first_shape = operands.size() - types.size();
    for (size_t i = 0; i < types.size(); ++i) {
      if (types[i].is_tensor()) types[i] = types[i].WithDims(KnownInts(operands[first_shape + i]));
    }
    operands.resize(first_shape);
  }
  for (Type& type : types) {
    if (!type.is_static()) throw InvalidArgument("nothing gives the unknown dimensions of the result {}", type);
    type = type.is_tensor() ? Type(type.element(), type.dims()) : Type(ElementType::kBool, {0});
  }
  return types;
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

  const std::span<const Attribute> operand_layouts = ListOrNothing(op.attributes, "operand_layouts");
  for (size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = IntoLayout(builder, arguments[i], MemoryOrder(operand_layouts, i, arguments[i]->type));
  }
  Values results = builder.Emit(OpKind::kCustomCall, arguments, types, std::move(attributes));
  const std::span<const Attribute> result_layouts = ListOrNothing(op.attributes, "result_layouts");
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = OutOfLayout(builder, results[i], MemoryOrder(result_layouts, i, types[i]));
  }
  return results;
}

}  // namespace berth
