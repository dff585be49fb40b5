#include "compile/lower/custom_call.h"

#include "base/error.h"

namespace berth {
namespace {

// The dimensions of the i-th array in the order that they lie in memory, slowest first.
Dims MemoryOrder(std::span<const Attribute> layouts, size_t i, const Type& type) {
  Dims row_major = Sequence(type.rank());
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

}  // namespace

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

std::vector<Type> DeclaredResults(const Op& op) {
  if (op.results.size() != 1 || op.type().kind() != Type::Kind::kTuple) return TypesOf(op.results);
  return {op.type().members().begin(), op.type().members().end()};
}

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

Value* IntoLayout(Builder& builder, Value* value, const Dims& order) {
  return builder.Reshape(builder.Transpose(value, order), value->type.dims());
}

Value* OutOfLayout(Builder& builder, Value* value, const Dims& order) {
  const Dims& dims = value->type.dims();
  return builder.Broadcast(builder.Reshape(value, Picked(dims, order)), dims, order);
}

Values IntoOperandLayouts(Builder& builder, const Op& op, Values operands) {
  const std::span<const Attribute> layouts = ListOrNothing(op.attributes, "operand_layouts");
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i] = IntoLayout(builder, operands[i], MemoryOrder(layouts, i, operands[i]->type));
  }
  return operands;
}

Values OutOfResultLayouts(Builder& builder, const Op& op, Values results) {
  const std::span<const Attribute> layouts = ListOrNothing(op.attributes, "result_layouts");
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = OutOfLayout(builder, results[i], MemoryOrder(layouts, i, results[i]->type));
  }
  return results;
}

}  // namespace berth
