#include "compile/rewrite/components.h"

#include <algorithm>

#include "compile/core/core_ops.h"

namespace berth {
namespace {

using enum OpKind;

constexpr int64_t kMaxComponents = 4;
constexpr int64_t kMinPoints = 8;

bool HasComponents(const Type& type) {
  if (type.rank() < 2) return false;
  const int64_t count = type.dims().back();
  return count > 1 && count <= kMaxComponents && type.element_count() >= count * kMinPoints;
}

// The assemble that makes `value`, if it has as many pieces as `type` has components, each of their size.
const Op* AssembleFor(const Value* value, const Type& type) {
  const Op* assemble = ProducedBy(value, kAssemble);
  if (assemble == nullptr || std::ssize(assemble->operands) != type.dims().back()) return nullptr;
  const auto is_component = [&](const Value* piece) {
    return piece->type.element_count() * type.dims().back() == type.element_count();
  };
  return std::ranges::all_of(assemble->operands, is_component) ? assemble : nullptr;
}

bool IsJoined(const Value* value) {
  const Op* assemble = AssembleFor(value, value->type);
  return assemble != nullptr && assemble->operands[0]->type.dims().back() == 1;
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
  const bool is_elementwise = HasTrait(op.kind, kElementwise);
  if ((!is_elementwise && op.kind != kView) || !HasComponents(op.type())) return nullptr;
  const int64_t count = op.type().dims().back();
  if (!is_elementwise) {
    // A transposed or reshaped assemble, each of whose pieces turns out to be one component.
    if (AssembleFor(operands[0], op.type()) == nullptr) return nullptr;
    const Values components = Split(builder_.Rebuild(op, operands)[0], count);
    const auto needs_whole = [&](Value* component) { return AsStrided(component).base == operands[0]; };
    return std::ranges::any_of(components, needs_whole) ? nullptr : Join(components);
  }
  if (std::ranges::none_of(operands, IsJoined)) return nullptr;
  Values components;
  for (int64_t i = 0; i < count; ++i) {
    Values parts;
    for (Value* operand : operands) parts.push_back(builder_.Slice(operand, op.type().rank() - 1, i, 1));
    components.push_back(builder_.Rebuild(op, parts)[0]);
  }
  return Join(components);
}

}  // namespace berth
