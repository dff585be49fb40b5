#include "import/normalize.h"

#include <algorithm>

#include "base/error.h"
#include "ir/op_schema.h"

namespace berth {
namespace {

constexpr std::string_view kIgnoredAttributes[] = {
    // Permissions to be less exact, which Berth does not use.
    "precision_config",
    "result_accuracy",
    "algorithm",
    // Hints.
    "known_expanding_dimensions",
    "known_nonexpanding_dimensions",
    "result_tilings",
    "sdy.sharding_rule",
};

// Text groups these attributes' fields in a structure; bytecode and ops.def list them one by one.
constexpr std::string_view kStructures[] = {"dimension_numbers", "dot_dimension_numbers", "scatter_dimension_numbers"};

// What an absent window list holds for each dimension.
struct WindowList {
  std::string_view name;
  int64_t value;
  size_t values_per_dimension;
};
constexpr WindowList kWindowLists[] = {
    {"window_dimensions", 1, 1}, {"window_strides", 1, 1}, {"base_dilations", 1, 1},  {"window_dilations", 1, 1},
    {"lhs_dilation", 1, 1},      {"rhs_dilation", 1, 1},   {"window_reversal", 0, 1}, {"padding", 0, 2},
};

// A list has an entry or two for each dimension. The limit keeps a splat from unfolding into a huge one.
constexpr int64_t kMaxListLength = 1 << 16;

// custom_call's api_version when text leaves it out.
constexpr int64_t kOriginalApiVersion = 1;

const AttributeSpec* FindSpec(OpKind kind, std::string_view name) {
  const std::span<const AttributeSpec> specs = AttributeSpecs(kind);
  const auto spec = std::ranges::find(specs, name, &AttributeSpec::name);
  return spec == specs.end() ? nullptr : &*spec;
}

void UnpackStructures(OpKind kind, Attributes& attributes) {
  for (const std::string_view name : kStructures) {
    if (attributes.Find(name) == nullptr) continue;
    const Attributes fields = attributes.Dictionary(name);
    attributes.Erase(name);
    for (const NamedAttribute& field : fields.entries()) {
      if (FindSpec(kind, field.name) == nullptr) throw InvalidArgument("'{}' has no field '{}'", name, field.name);
      attributes.Set(field.name, field.value);
    }
  }
  if (attributes.Find("channel_handle") != nullptr) {
    const Attributes channel = attributes.Dictionary("channel_handle");
    attributes.Erase("channel_handle");
    attributes.Set("channel_id", channel.Int("handle"));
    if (FindSpec(kind, "channel_type") != nullptr) attributes.Set("channel_type", channel.Int("type"));
  }
}

// Appends the integers in `value`, flattening it. Returns false if it holds anything else.
bool AppendInts(const Attribute& value, Dims& ints) {
  if (const auto* number = value.As<int64_t>()) {
    ints.push_back(*number);
    return true;
  }
  if (const auto* flag = value.As<bool>()) {
    ints.push_back(*flag ? 1 : 0);
    return true;
  }
  if (const auto* list = value.As<Attribute::List>()) {
    return std::ranges::all_of(*list, [&](const Attribute& item) { return AppendInts(item, ints); });
  }
  const auto* tensor = value.As<Literal>();
  if (tensor == nullptr) return false;
  const Type& type = tensor->type();
  if (IsFloat(type.element()) || IsComplex(type.element())) return false;
  if (type.element_count() + static_cast<int64_t>(ints.size()) > kMaxListLength) return false;
  for (int64_t i = 0; i < type.element_count(); ++i) ints.push_back(tensor->at(i).AsInt());
  return true;
}

Attribute ConvertTo(const AttributeSpec& spec, const Attribute& value) {
  if (Dims ints; spec.kind == AttributeKind::kInts && AppendInts(value, ints)) return ints;
  if (const auto* number = value.As<int64_t>(); number != nullptr && spec.kind == AttributeKind::kFloat) {
    return static_cast<double>(*number);
  }
  throw InvalidArgument("the attribute '{}' must be {}, got {}", spec.name, Describe(spec.kind),
                        Describe(KindOf(value)));
}

// Bytecode spells out attributes that text leaves out, with values such as these.
bool SaysNothing(const NamedAttribute& entry) {
  if (const auto* text = entry.value.As<std::string>()) return text->empty();
  if (const auto* list = entry.value.As<Attribute::List>()) return list->empty();
  if (const auto* tensor = entry.value.As<Literal>()) return tensor->type().element_count() == 0;
  return entry.name == "api_version" && entry.value == Attribute(kOriginalApiVersion);
}

void EraseNeedless(OpKind kind, Attributes& attributes) {
  const bool keeps_empty_lists = kind == OpKind::kForeign || kind == OpKind::kManualComputation;
  for (size_t i = attributes.entries().size(); i-- > 0;) {
    const NamedAttribute& entry = attributes.entries()[i];
    if (FindSpec(kind, entry.name) != nullptr) continue;
    if (IsIgnoredAttribute(entry.name) || (!keeps_empty_lists && SaysNothing(entry))) {
      attributes.Erase(std::string(entry.name));
    }
  }
}

void FillWindowLists(Attributes& attributes, size_t window_rank) {
  for (const WindowList& list : kWindowLists) {
    const Attribute* given = attributes.Find(list.name);
    if (given != nullptr && *given == Attribute(Dims())) {
      attributes.Set(list.name, Dims(window_rank * list.values_per_dimension, list.value));
    }
  }
}

// MLIR does not check the lengths of a dynamic convolution's lists, so programs exist that have too many entries.
// Where the entries are all equal, the meaning is plain.
void TrimUniformWindowLists(Attributes& attributes, size_t window_rank) {
  for (const WindowList& list : kWindowLists) {
    const Attribute* given = attributes.Find(list.name);
    const Dims* values = given == nullptr ? nullptr : given->As<Dims>();
    if (values == nullptr || values->size() <= window_rank) continue;
    if (*values == Dims(values->size(), values->front())) attributes.Set(list.name, Dims(window_rank, values->front()));
  }
}

void FillRankDependent(OpKind kind, Attributes& attributes, int operand_rank) {
  if (kind == OpKind::kConvolution || kind == OpKind::kDynamicConv) {
    const size_t window_rank = attributes.Ints("input_spatial_dimensions").size();
    FillWindowLists(attributes, window_rank);
    if (kind == OpKind::kDynamicConv) TrimUniformWindowLists(attributes, window_rank);
  } else if (kind == OpKind::kReduceWindow || kind == OpKind::kSelectAndScatter) {
    FillWindowLists(attributes, operand_rank);
  } else if (kind == OpKind::kSort) {
    const int64_t dimension = attributes.Int("dimension");
    if (dimension < 0 && dimension >= -operand_rank) attributes.Set("dimension", dimension + operand_rank);
  }
}

}  // namespace

bool IsIgnoredAttribute(std::string_view name) { return std::ranges::count(kIgnoredAttributes, name) != 0; }

Attributes NormalizeAttributes(OpKind kind, Attributes attributes, const Values& operands) {
  if (kind != OpKind::kForeign) UnpackStructures(kind, attributes);
  EraseNeedless(kind, attributes);
  for (const AttributeSpec& spec : AttributeSpecs(kind)) {
    const Attribute* given = attributes.Find(spec.name);
    if (given == nullptr) {
      if (!spec.default_value) throw InvalidArgument("the attribute '{}' is missing", spec.name);
      attributes.Set(spec.name, *spec.default_value);
    } else if (KindOf(*given) != spec.kind) {
      attributes.Set(spec.name, ConvertTo(spec, *given));
    }
  }
  if (!operands.empty()) FillRankDependent(kind, attributes, operands[0]->type.rank());
  return attributes;
}

}  // namespace berth
