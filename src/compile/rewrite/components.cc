#include "compile/rewrite/components.h"

#include <algorithm>

#include "compile/core/core_ops.h"

namespace berth {
namespace {

using enum OpKind;

constexpr int64_t kMaxComponents = 4;
constexpr int64_t kMinPoints = 8;

bool HasComponentsAlong(const Type& type, int axis) {
  const int64_t count = type.rank() >= 2 ? type.dim(axis) : 0;
  return count > 1 && count <= kMaxComponents && type.element_count() >= count * kMinPoints;
}

bool HasComponents(const Type& type) { return HasComponentsAlong(type, type.rank() - 1); }

// Whether `value` is assembled from `count` pieces of one size.
bool HasEqualPieces(const Value* value, int64_t count) {
  const Op* assemble = ProducedBy(value, kAssemble);
  const auto is_even_share = [&](const Value* piece) {
    return piece->type.element_count() * count == value->type.element_count();
  };
  return assemble != nullptr && std::ssize(assemble->operands) == count &&
         std::ranges::all_of(assemble->operands, is_even_share);
}

bool IsJoinedAlong(const Value* value, int axis) {
  return HasComponentsAlong(value->type, axis) && HasEqualPieces(value, value->type.dim(axis)) &&
         value->producer->operands[0]->type.dim(axis) == 1;
}

}  // namespace

ComponentSplitter::ComponentSplitter(Builder& builder, const Function& source)
    : builder_(builder), is_taken_apart_(source.value_count()) {
  Survey(source.body);
}

void ComponentSplitter::Survey(const Region& region) {
  for (const Op* op : region.ops) {
    for (const Region& inner : op->regions) Survey(inner);
    if (op->kind != kView || !HasComponents(op->operands[0]->type)) continue;
    const Type& whole = op->operands[0]->type;
    const auto stays_in_component = [&](int64_t stride) { return stride % whole.dims().back() == 0; };
    if (op->type().element_count() >= kMinPoints &&
        std::ranges::all_of(op->attributes.Ints("strides"), stays_in_component)) {
      is_taken_apart_[op->operands[0]->id] = true;
    }
  }
}

int64_t ComponentSplitter::CarriedCount(const Value* argument) const {
  return is_taken_apart_[argument->id] ? argument->type.dims().back() : 1;
}

Values ComponentSplitter::Split(Value* value, int64_t count) {
  if (count == 1) return {value};
  Values components;
  for (int64_t i = 0; i < count; ++i) components.push_back(builder_.Slice(value, value->type.rank() - 1, i, 1));
  return components;
}

Value* ComponentSplitter::Join(std::span<Value* const> components) {
  if (components.size() == 1) return components[0];
  return builder_.Concatenate({components.begin(), components.end()}, components[0]->type.rank() - 1);
}

Value* ComponentSplitter::Rewrite(const Op& op, const Values& operands) {
  if (op.kind == kView) return RewriteView(op, operands[0]);
  if (!HasTrait(op.kind, kElementwise)) return nullptr;
  if (Value* result = RewriteElementwise(op, operands, op.type().rank() - 1)) return result;
  // Under vmap, a state is often stacked along the first dimension, and only then transposed.
  return builder_.is_in_loop() ? RewriteElementwise(op, operands, 0) : nullptr;
}

// A transposed or reshaped assemble, each of whose pieces turns out to be one component.
Value* ComponentSplitter::RewriteView(const Op& op, Value* whole) {
  if (!HasComponents(op.type()) || !HasEqualPieces(whole, op.type().dims().back())) return nullptr;
  const Values components = Split(builder_.Rebuild(op, {whole})[0], op.type().dims().back());
  const auto needs_whole = [&](Value* component) { return AsStrided(component).base == whole; };
  return std::ranges::any_of(components, needs_whole) ? nullptr : Join(components);
}

Value* ComponentSplitter::RewriteElementwise(const Op& op, const Values& operands, int axis) {
  if (std::ranges::none_of(operands, [&](const Value* operand) { return IsJoinedAlong(operand, axis); }))
    return nullptr;
  Values components;
  for (int64_t i = 0; i < op.type().dim(axis); ++i) {
    Values parts;
    for (Value* operand : operands) parts.push_back(builder_.Slice(operand, axis, i, 1));
    components.push_back(builder_.Rebuild(op, parts)[0]);
  }
  return builder_.Concatenate(components, axis);
}

}  // namespace berth
