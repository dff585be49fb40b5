#include "import/bytecode/reader.h"

#include "import/bytecode/decoder.h"
#include "import/bytecode/op_layouts.h"
#include "import/nesting.h"
#include "import/replica_groups.h"

namespace berth::bytecode {
namespace {

using Role = OpMeaning::Role;

// Which of its parts an op has.
enum OpParts : uint8_t {
  kHasAttributes = 1 << 0,
  kHasResults = 1 << 1,
  kHasOperands = 1 << 2,
  kHasSuccessors = 1 << 3,
  kHasRegions = 1 << 4,
  kHasUseOrders = 1 << 5,
  kHasProperties = 1 << 6,
};

// The order of each value's uses, which the IR does not keep.
void SkipUseOrders(ByteReader& bytes, size_t value_count) {
  for (size_t count = value_count > 1 ? bytes.Count() : 1; count > 0; --count) {
    if (value_count > 1) bytes.VarInt();
    for (uint64_t uses = bytes.FlaggedVarInt().value; uses > 0; --uses) bytes.VarInt();
  }
}

class ModuleReader {
 public:
  explicit ModuleReader(std::span<const std::byte> bytes)
      : container_(OpenContainer(bytes)), decoder_(container_, bytes.size()), layouts_(container_.op_names.size()) {}

  Module Read();

 private:
  // The region being read. Its values are numbered in order, from a range that it reserves when it starts.
  struct Scope {
    Region& region;
    size_t next_value;
    size_t end_value;
  };

  const OpLayout& LayoutAt(uint64_t index);
  void ReadOp(ByteReader& bytes, Scope& scope);
  void ReadProperties(const OpLayout& layout, ByteReader bytes, Attributes& attributes);
  void ReadOperands(ByteReader& bytes, Values& operands);
  std::vector<Region> ReadRegions(ByteReader& bytes);
  Region ReadRegion(ByteReader& bytes);
  void ReadBlock(ByteReader& bytes, Scope& scope);
  void ReadArguments(ByteReader& bytes, Scope& scope);
  void ReadFunction(ByteReader& bytes, const Attributes& attributes);
  void Define(Scope& scope, Value* value);

  Container container_;
  Decoder decoder_;
  std::vector<std::optional<OpLayout>> layouts_;
  Module module_;
  Function* function_ = nullptr;  // The one being read.
  // The values of the open regions; null until defined. Operands count from the innermost isolated region's first.
  std::vector<Value*> values_;
  size_t first_visible_value_ = 0;
  int depth_ = 0;
};

Module ModuleReader::Read() {
  Region top_level;
  Scope scope{top_level, 0, 0};
  ByteReader bytes = container_.ops;
  ReadBlock(bytes, scope);
  return std::move(module_);
}

const OpLayout& ModuleReader::LayoutAt(uint64_t index) {
  std::optional<OpLayout>& layout = EntryAt(layouts_, index, "op name");
  if (!layout) layout = LayoutOf(container_, container_.op_names[index]);
  return *layout;
}

void ModuleReader::ReadOp(ByteReader& bytes, Scope& scope) {
  const uint64_t name = bytes.VarInt();
  const uint8_t parts = bytes.Byte();
  const Location& location = decoder_.LocationAt(bytes.VarInt());
  const OpLayout* layout = nullptr;
  try {
    layout = &LayoutAt(name);
  } catch (const Error& error) {
    throw error.WithContext(ToString(location));
  }
  const Role role = layout->meaning.role;

  FoundOp op;
  if ((parts & kHasAttributes) != 0) {
    const uint64_t index = bytes.VarInt();
    // A mesh's dictionary repeats the mesh, in attributes that only new versions have.
    if (role != Role::kMesh) {
      const auto* dictionary = decoder_.AttributeAt(index, NumberTypes::kDrop).As<Attributes>();
      if (dictionary == nullptr) throw Damaged("an op's attributes are not a dictionary");
      op.attributes = *dictionary;
    }
  }
  if ((parts & kHasProperties) != 0) {
    ReadProperties(*layout, EntryAt(container_.properties, bytes.VarInt(), "set of properties"), op.attributes);
  }
  const size_t result_count = (parts & kHasResults) != 0 ? bytes.Count() : 0;
  for (size_t i = 0; i < result_count; ++i) op.result_types.push_back(decoder_.TypeAt(bytes.VarInt()));
  if ((parts & kHasOperands) != 0) ReadOperands(bytes, op.operands);
  if ((parts & kHasSuccessors) != 0) throw Damaged("an op in it branches to another block");
  if ((parts & kHasUseOrders) != 0) SkipUseOrders(bytes, result_count);

  const bool has_regions = (parts & kHasRegions) != 0;
  if (function_ == nullptr && role == Role::kFunction && has_regions) return ReadFunction(bytes, op.attributes);
  if (has_regions) op.regions = ReadRegions(bytes);
  if (function_ == nullptr) {
    if (role == Role::kModule) return SetModuleAttributes(module_, std::move(op.attributes));
    if (role == Role::kMesh) return AddMesh(module_, op.attributes);
    throw Damaged(fmt::format("'{}' is outside any function", layout->meaning.name));
  }

  op.location = location;
  ListReplicaGroups(op.attributes, module_.meshes);
  const Values results = AddOp(*function_, scope.region, layout->meaning, std::move(op));
  if (results.size() != result_count) throw Damaged(fmt::format("'{}' has the wrong results", layout->meaning.name));
  for (Value* result : results) Define(scope, result);
}

void ModuleReader::ReadProperties(const OpLayout& layout, ByteReader bytes, Attributes& attributes) {
  for (const OpLayout::Property& property : layout.properties) {
    const auto [index, is_present] =
        property.is_optional ? bytes.FlaggedVarInt() : ByteReader::Flagged{bytes.VarInt(), true};
    if (!is_present || property.name.empty()) continue;
    attributes.Set(property.name, decoder_.AttributeAt(index, NumberTypesWithin(property.name, NumberTypes::kDrop)));
  }
  if (!bytes.AtEnd() && layout.meaning.role == Role::kOp) {
    throw TooNew(container_, fmt::format("'{}' with further properties", layout.meaning.name));
  }
}

void ModuleReader::ReadOperands(ByteReader& bytes, Values& operands) {
  const std::span<Value* const> visible = std::span(values_).subspan(first_visible_value_);
  for (size_t count = bytes.Count(); count > 0; --count) {
    operands.push_back(EntryAt(visible, bytes.VarInt(), "value"));
    if (operands.back() == nullptr) throw Damaged("a value in it is used before it is defined");
  }
}

std::vector<Region> ModuleReader::ReadRegions(ByteReader& bytes) {
  const NestingGuard nesting(depth_);
  const auto [count, is_isolated] = bytes.FlaggedVarInt();
  // Regions that use nothing from outside are in a section of their own, and number their values afresh.
  int section_id = 0;
  ByteReader section = is_isolated ? bytes.Section(section_id) : ByteReader();
  const size_t outer_first = first_visible_value_;
  if (is_isolated) first_visible_value_ = values_.size();

  std::vector<Region> regions;
  while (regions.size() < count) regions.push_back(ReadRegion(is_isolated ? section : bytes));
  first_visible_value_ = outer_first;
  return regions;
}

Region ModuleReader::ReadRegion(ByteReader& bytes) {
  if (const uint64_t blocks = bytes.VarInt(); blocks != 1) {
    throw InvalidArgument("a region must have one block, got {}", blocks)
        .WithAdvice("Export a whole StableHLO program, in which every function has a body.");
  }
  Region region;
  const size_t first_value = values_.size();
  values_.resize(first_value + bytes.Count());
  Scope scope{region, first_value, values_.size()};
  ReadBlock(bytes, scope);
  values_.resize(first_value);
  return region;
}

void ModuleReader::ReadBlock(ByteReader& bytes, Scope& scope) {
  const auto [op_count, has_arguments] = bytes.FlaggedVarInt();
  if (has_arguments) ReadArguments(bytes, scope);
  for (uint64_t i = 0; i < op_count; ++i) ReadOp(bytes, scope);
}

void ModuleReader::ReadArguments(ByteReader& bytes, Scope& scope) {
  if (function_ == nullptr) throw Damaged("its module has arguments");
  const bool is_function_body = function_->value_count() == 0;
  const size_t count = bytes.Count();
  for (size_t i = 0; i < count; ++i) {
    const auto [type, has_location] = bytes.FlaggedVarInt();
    Define(scope, function_->AddArgument(scope.region, decoder_.TypeAt(type)));
    const Origin origin = has_location ? decoder_.OriginAt(bytes.VarInt()) : Origin();
    if (is_function_body) function_->argument_names.push_back(origin.ArgumentName());
  }
  if (bytes.Byte() != 0) SkipUseOrders(bytes, count);
}

void ModuleReader::ReadFunction(ByteReader& bytes, const Attributes& attributes) {
  Function function;
  function_ = &function;
  std::vector<Region> regions = ReadRegions(bytes);
  function_ = nullptr;
  if (regions.size() != 1) throw Damaged("a function in it does not have one body");
  function.body = std::move(regions[0]);
  AddFunction(module_, std::move(function), attributes);
}

void ModuleReader::Define(Scope& scope, Value* value) {
  if (scope.next_value == scope.end_value) throw Damaged("a region in it has more values than it declares");
  values_[scope.next_value++] = value;
}

}  // namespace

bool IsBytecode(std::span<const std::byte> bytes) {
  return bytes.size() >= kMagic.size() && ByteReader(bytes).Text(kMagic.size()) == kMagic;
}

Module ReadModule(std::span<const std::byte> bytes) { return ModuleReader(bytes).Read(); }

}  // namespace berth::bytecode
