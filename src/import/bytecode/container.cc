#include "import/bytecode/container.h"

#include <array>
#include <optional>

namespace berth::bytecode {
namespace {

// StableHLO has written this version of the container since its release 0.15.
constexpr uint64_t kContainerVersion = 6;

enum SectionId { kStrings = 0, kDialects = 1, kEntryData = 2, kEntrySizes = 3, kOps = 4, kProperties = 8, kIdCount };

class Sections {
 public:
  explicit Sections(ByteReader file) {
    while (!file.AtEnd()) {
      int id = 0;
      const ByteReader section = file.Section(id);
      EntryAt(sections_, id, "kind of section") = section;
    }
  }

  ByteReader operator[](SectionId id) const {
    if (!sections_[id]) throw Damaged(fmt::format("section {} is missing", static_cast<int>(id)));
    return *sections_[id];
  }

 private:
  std::array<std::optional<ByteReader>, kIdCount> sections_;
};

// The sizes come first, last string first. Each counts a final zero byte.
std::vector<std::string_view> ReadStrings(ByteReader section) {
  std::vector<uint64_t> sizes(section.Count());
  for (size_t i = sizes.size(); i-- > 0;) sizes[i] = section.VarInt();
  std::vector<std::string_view> strings;
  strings.reserve(sizes.size());
  for (const uint64_t size : sizes) strings.push_back(section.Text(size).substr(0, size - 1));
  return strings;
}

std::vector<std::string_view> ReadDialectNames(ByteReader& section, const Container& container) {
  std::vector<std::string_view> dialects(section.Count());
  for (std::string_view& dialect : dialects) {
    const auto [name, has_version] = section.FlaggedVarInt();
    dialect = EntryAt(container.strings, name, "string");
    if (int id = 0; has_version) section.Section(id);
  }
  return dialects;
}

void ReadOpNames(ByteReader section, std::span<const std::string_view> dialects, Container& container) {
  container.op_names.reserve(section.Count());
  while (!section.AtEnd()) {
    const std::string_view dialect = EntryAt(dialects, section.VarInt(), "dialect");
    for (size_t count = section.Count(); count > 0; --count) {
      container.op_names.push_back({dialect, EntryAt(container.strings, section.FlaggedVarInt().value, "string")});
    }
  }
}

// `sizes` holds runs of entries, each run of one dialect.
std::vector<Container::Entry> ReadEntries(size_t total, ByteReader& sizes, ByteReader& data,
                                          std::span<const std::string_view> dialects) {
  std::vector<Container::Entry> entries;
  entries.reserve(total);
  while (entries.size() < total) {
    const std::string_view dialect = EntryAt(dialects, sizes.VarInt(), "dialect");
    for (size_t count = sizes.Count(); count > 0; --count) {
      const auto [size, is_encoded] = sizes.FlaggedVarInt();
      entries.push_back({dialect, ByteReader(data.Bytes(size)), !is_encoded});
    }
  }
  return entries;
}

std::vector<ByteReader> ReadProperties(ByteReader section) {
  std::vector<ByteReader> properties(section.Count());
  for (ByteReader& entry : properties) entry = ByteReader(section.Blob());
  return properties;
}

std::string_view ReadProducer(ByteReader& file) {
  ByteReader start = file;
  size_t size = 0;
  while (file.Byte() != 0) ++size;
  return start.Text(size);
}

}  // namespace

Container OpenContainer(std::span<const std::byte> bytes) {
  ByteReader file(bytes);
  if (file.Text(kMagic.size()) != kMagic) throw Damaged("it does not start as MLIR bytecode does");
  Container container;
  const uint64_t version = file.VarInt();
  container.producer = ReadProducer(file);
  if (version > kContainerVersion) throw TooNew(container, fmt::format("version {} of MLIR bytecode", version));
  if (version < kContainerVersion) {
    throw Unimplemented("the bytecode, written by {}, is older than StableHLO 1.0", container.producer)
        .WithAdvice("Export the program again with a current framework, or save it as text.");
  }

  const Sections sections(file);
  container.strings = ReadStrings(sections[kStrings]);
  ByteReader dialect_section = sections[kDialects];
  const std::vector<std::string_view> dialects = ReadDialectNames(dialect_section, container);
  ReadOpNames(dialect_section, dialects, container);

  ByteReader sizes = sections[kEntrySizes];
  ByteReader data = sections[kEntryData];
  const size_t attribute_count = sizes.Count();
  const size_t type_count = sizes.Count();
  container.attributes = ReadEntries(attribute_count, sizes, data, dialects);
  container.types = ReadEntries(type_count, sizes, data, dialects);

  container.properties = ReadProperties(sections[kProperties]);
  container.ops = sections[kOps];
  return container;
}

Error TooNew(const Container& container, std::string_view what) {
  return Unimplemented("the bytecode, written by {}, has {}, which Berth cannot read", container.producer, what)
      .WithAdvice("Serialize the program for an older StableHLO, such as 1.13.0, or upgrade Berth.");
}

}  // namespace berth::bytecode
