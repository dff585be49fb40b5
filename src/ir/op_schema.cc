#include "ir/op_schema.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/error.h"

namespace berth {
namespace {

struct KindNames {
  std::string_view in_table;
  std::string_view in_messages;
};

// In the order of AttributeKind.
constexpr std::array<KindNames, 8> kKindNames = {{
    {"bool", "true or false"},
    {"int", "an integer"},
    {"float", "a float"},
    {"string", "a string"},
    {"ints", "a list of integers"},
    {"tensor", "a tensor"},
    {"dictionary", "a dictionary"},
    {"other", "a list or a type"},
}};

constexpr OpKind kAllOps[] = {
#define BERTH_OP(enumerator, ...) OpKind::enumerator,
#include "ir/ops.def"
#undef BERTH_OP
};

// Removes and returns what comes before the first `separator`, or everything if there is none.
std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

Attribute ParseDefault(AttributeKind kind, const std::string& text) {
  switch (kind) {
    case AttributeKind::kBool:
      return text == "true";
    case AttributeKind::kInt:
      return int64_t{std::stoll(text)};
    case AttributeKind::kFloat:
      return std::stod(text);
    case AttributeKind::kString:
      return text;
    case AttributeKind::kInts:
      return Dims();
    case AttributeKind::kDictionary:
      return Attributes();
    default:
      throw Internal("ops.def gives a default to {}", Describe(kind));
  }
}

AttributeSpec ParseSpec(std::string_view text) {
  const bool has_default = text.find('=') != std::string_view::npos;
  const std::string_view name = TakeUntil(text, ':');
  const auto* names = std::ranges::find(kKindNames, TakeUntil(text, '='), &KindNames::in_table);
  BERTH_CHECK(names != kKindNames.end());
  AttributeSpec spec{name, static_cast<AttributeKind>(names - kKindNames.begin())};
  if (has_default) spec.default_value = ParseDefault(spec.kind, std::string(text));
  return spec;
}

std::vector<std::vector<AttributeSpec>> ParseTable() {
  std::vector<std::vector<AttributeSpec>> table;
  for (const OpKind kind : kAllOps) {
    std::vector<AttributeSpec>& specs = table.emplace_back();
    std::string_view text = Info(kind).attributes;
    while (!text.empty()) {
      AttributeSpec spec = ParseSpec(TakeUntil(text, ' '));
      const auto place = std::ranges::lower_bound(specs, spec.name, {}, &AttributeSpec::name);
      specs.insert(place, std::move(spec));
    }
  }
  return table;
}

}  // namespace

std::span<const AttributeSpec> AttributeSpecs(OpKind kind) {
  static const std::vector<std::vector<AttributeSpec>> table = ParseTable();
  return table[static_cast<int>(kind)];
}

AttributeKind KindOf(const Attribute& attribute) {
  if (attribute.As<bool>() != nullptr) return AttributeKind::kBool;
  if (attribute.As<int64_t>() != nullptr) return AttributeKind::kInt;
  if (attribute.As<double>() != nullptr) return AttributeKind::kFloat;
  if (attribute.As<std::string>() != nullptr) return AttributeKind::kString;
  if (attribute.As<Dims>() != nullptr) return AttributeKind::kInts;
  if (attribute.As<Literal>() != nullptr) return AttributeKind::kTensor;
  if (attribute.As<Attributes>() != nullptr) return AttributeKind::kDictionary;
  return AttributeKind::kOther;
}

std::string_view Describe(AttributeKind kind) { return kKindNames[static_cast<int>(kind)].in_messages; }

}  // namespace berth
