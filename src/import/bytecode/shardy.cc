// The encodings of Shardy's attributes, read into the forms that ir/sharding.h describes.
#include <array>

#include "import/bytecode/decoder.h"
#include "ir/sharding.h"

namespace berth::bytecode {
namespace {

enum class Code : uint64_t {
  kAxisNames = 0,
  kMeshAxis = 1,
  kMesh = 2,
  kSubAxis = 3,
  kAxis = 4,
  kDimensionSharding = 5,
  kSharding = 6,
  kShardings = 7,
  kShardingRule = 10,
  kUnreducedSharding = 15,
  kUnreducedShardings = 16,
  kShardingWithReduction = 17,
};

constexpr std::array<std::string_view, 3> kReductions = {"sum", "max", "min"};

const Attributes& AsDictionary(const Attribute& attribute) {
  const auto* dictionary = attribute.As<Attributes>();
  if (dictionary == nullptr) throw Damaged("a sharding in it has a part of the wrong kind");
  return *dictionary;
}

Attributes ReadMesh(FieldReader& fields) {
  Attribute::List names;
  Dims sizes;
  for (const Attribute& axis : fields.AttributeList()) {
    names.emplace_back(AsDictionary(axis).String("name"));
    sizes.push_back(AsDictionary(axis).Int("size"));
  }
  return MakeMesh(std::move(names), std::move(sizes), fields.Ints());
}

Attributes ReadAxis(FieldReader& fields) {
  std::string name(fields.String());
  const Attribute* part = fields.OptionalAttribute();
  if (part == nullptr) return MakeAxis(std::move(name));
  return MakeSubAxis(std::move(name), AsDictionary(*part).Int("pre_size"), AsDictionary(*part).Int("size"));
}

Attributes ReadDimensionSharding(FieldReader& fields) {
  Attribute::List axes = fields.AttributeList();
  const bool is_closed = fields.Byte() != 0;
  const auto [priority, has_priority] = fields.FlaggedVarInt();
  return MakeDimensionSharding(std::move(axes), is_closed,
                               has_priority ? std::optional<int64_t>(priority) : std::nullopt);
}

// Each later code adds a field to the one before.
Attributes ReadSharding(FieldReader& fields, Code code) {
  Attribute mesh = fields.NextAttribute();
  Attribute::List dimensions = fields.AttributeList();
  Attribute::List replicated = fields.AttributeList();
  Attribute::List unreduced = code == Code::kSharding ? Attribute::List() : fields.AttributeList();
  const int64_t reduction = code == Code::kShardingWithReduction ? fields.SignedVarInt() : 0;
  return MakeSharding(std::move(mesh), std::move(dimensions), std::move(replicated), std::move(unreduced),
                      EntryAt(kReductions, reduction, "kind of reduction"));
}

}  // namespace

Attribute ReadShardyAttribute(FieldReader& fields) {
  using enum Code;
  const uint64_t code = fields.VarInt();
  switch (Code{code}) {
    case kAxisNames:
    case kShardings:
    case kUnreducedShardings:
      return fields.AttributeList();
    case kMeshAxis:
      return Attributes{{"name", std::string(fields.String())}, {"size", fields.SignedVarInt()}};
    case kMesh:
      return ReadMesh(fields);
    case kSubAxis:
      return Attributes{{"pre_size", fields.SignedVarInt()}, {"size", fields.SignedVarInt()}};
    case kAxis:
      return ReadAxis(fields);
    case kDimensionSharding:
      return ReadDimensionSharding(fields);
    case kSharding:
    case kUnreducedSharding:
    case kShardingWithReduction:
      return ReadSharding(fields, Code{code});
    case kShardingRule:
      return Attributes();  // Normalising drops it.
  }
  throw fields.UnknownCode("Shardy attribute", code);
}

}  // namespace berth::bytecode
