// The attributes that ops.def lists for each op, parsed.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ir/attribute.h"
#include "ir/ops.h"

namespace berth {

enum class AttributeKind : uint8_t { kBool, kInt, kFloat, kString, kInts, kTensor, kDictionary, kOther };

struct AttributeSpec {
  std::string_view name;
  AttributeKind kind;
  std::optional<Attribute> default_value;  // Empty if the attribute must be given.
};

// Sorted by name.
std::span<const AttributeSpec> AttributeSpecs(OpKind kind);

AttributeKind KindOf(const Attribute& attribute);
// For messages: "a list of integers".
std::string_view Describe(AttributeKind kind);

}  // namespace berth
