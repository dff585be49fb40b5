#include "import/bytecode/decoder.h"

#include <algorithm>
#include <limits>

#include "import/assembly.h"
#include "import/nesting.h"
#include "import/text/attributes.h"
#include "import/text/types.h"

namespace berth::bytecode {
namespace {

// Real programs stay far below this, although they share one sharding among all their arguments.
constexpr int64_t kMaxPartsPerByte = 64;

std::string_view TextOf(const Container::Entry& entry) {
  const std::string_view text = ByteReader(entry.bytes).Text(entry.bytes.remaining());
  return text.substr(0, text.find('\0'));
}

}  // namespace

Decoder::Decoder(const Container& container, size_t file_size)
    : container_(container),
      attributes_(container.attributes.size()),
      attributes_with_number_types_(container.attributes.size()),
      types_(container.types.size()),
      places_(container.attributes.size()),
      max_size_(kMaxPartsPerByte * static_cast<int64_t>(file_size)) {}

template <typename T, typename Decode>
const T& Decoder::Cached(std::unique_ptr<Decoded<T>>& slot, Decode decode) {
  if (!slot) {
    const NestingGuard nesting(depth_);
    const int64_t outer_size = std::exchange(size_so_far_, 1);
    T value = decode();
    slot = std::make_unique<Decoded<T>>(std::move(value), std::exchange(size_so_far_, outer_size));
  }
  if (depth_ > 0) size_so_far_ += slot->size;
  if (size_so_far_ > max_size_) throw Damaged("an attribute or type in it is larger than any program needs");
  return slot->value;
}

const Attribute& Decoder::AttributeAt(uint64_t index, NumberTypes types) {
  const Container::Entry& entry = EntryAt(container_.attributes, index, "attribute");
  Cache<Attribute>& cache = types == NumberTypes::kKeep ? attributes_with_number_types_ : attributes_;
  return Cached(cache[index], [&] { return DecodeAttribute(entry, types); });
}

const Type& Decoder::TypeAt(uint64_t index) {
  const Container::Entry& entry = EntryAt(container_.types, index, "type");
  return Cached(types_[index], [&] { return DecodeType(entry); });
}

const Origin& Decoder::OriginAt(uint64_t index) {
  const Container::Entry& entry = EntryAt(container_.attributes, index, "location");
  std::optional<Origin>& origin = places_[index].origin;
  if (!origin) {
    const NestingGuard nesting(depth_);
    FieldReader fields(*this, entry.bytes);
    origin = entry.is_text || entry.dialect != "builtin" ? Origin() : ReadOrigin(fields);
  }
  return *origin;
}

const Location& Decoder::LocationAt(uint64_t index) {
  const Origin& origin = OriginAt(index);
  Location& location = places_[index].location;
  if (!location) location = origin.ToLocation();
  return location;
}

Attribute Decoder::DecodeAttribute(const Container::Entry& entry, NumberTypes types) {
  if (entry.is_text) {
    text::Scanner scanner(TextOf(entry));
    return text::AttributeParser(scanner).Parse(types);
  }
  FieldReader fields(*this, entry.bytes, types);
  if (entry.dialect == "vhlo") return ReadVhloAttribute(fields);
  if (entry.dialect == "builtin") return ReadBuiltinAttribute(fields);
  if (entry.dialect == "sdy") return ReadShardyAttribute(fields);
  throw TooNew(container_, fmt::format("an attribute of the dialect '{}'", entry.dialect));
}

Type Decoder::DecodeType(const Container::Entry& entry) {
  if (entry.is_text) {
    text::Scanner scanner(TextOf(entry));
    return text::ParseType(scanner);
  }
  FieldReader fields(*this, entry.bytes);
  if (entry.dialect == "vhlo") return ReadVhloType(fields);
  if (entry.dialect == "builtin") return ReadBuiltinType(fields);
  // Shardy's ops are outside vhlo, so they have StableHLO's own token type: the only type of that dialect with code 0.
  if (entry.dialect == "stablehlo" && fields.VarInt() == 0) return Type::Token();
  throw TooNew(container_, fmt::format("a type of the dialect '{}'", entry.dialect));
}

const Attribute* FieldReader::OptionalAttribute() {
  const auto [index, is_present] = FlaggedVarInt();
  return is_present ? &decoder_.AttributeAt(index, types_) : nullptr;
}

Attribute::List FieldReader::AttributeList() {
  Attribute::List list;
  for (size_t count = Count(); count > 0; --count) list.push_back(NextAttribute());
  return list;
}

std::vector<Type> FieldReader::TypeList() {
  std::vector<Type> types;
  for (size_t count = Count(); count > 0; --count) types.push_back(NextType());
  return types;
}

Dims FieldReader::Ints() {
  Dims ints(Count());
  for (int64_t& value : ints) value = SignedVarInt();
  return ints;
}

Scalar FieldReader::NextScalar(ElementType type) {
  if (IsComplex(type)) throw Damaged("a number in it is complex");
  return Scalar::FromBits(type, BitWidth(type) <= 8 ? Byte() : static_cast<uint64_t>(SignedVarInt()));
}

Attribute FieldReader::Number() { return NumberAttribute(NextScalar(NextType().element()), types_); }

Attribute FieldReader::Array() {
  const ElementType element = NextType().element();
  VarInt();  // The number of elements, which the bytes give too.
  const std::span<const std::byte> bytes = Blob();
  return ArrayAttribute(element, {bytes.begin(), bytes.end()}, types_);
}

Attributes FieldReader::Dictionary() {
  Attributes dictionary;
  for (size_t count = Count(); count > 0; --count) {
    const auto* name = NextAttribute().As<std::string>();
    if (name == nullptr) throw Damaged("a dictionary in it has a key that is not a string");
    dictionary.Set(*name, decoder_.AttributeAt(VarInt(), NumberTypesWithin(*name, types_)));
  }
  return dictionary;
}

Literal FieldReader::Tensor() {
  const Type& type = NextType();
  const std::span<const std::byte> bytes = Blob();
  return LiteralFromRawData(type, {bytes.begin(), bytes.end()});
}

Type FieldReader::TensorType() {
  constexpr int64_t kDynamic = std::numeric_limits<int64_t>::min();
  Dims dims = Ints();
  std::ranges::replace(dims, kDynamic, kUnknownDim);
  return TensorOf(NextType(), std::move(dims));
}

Type FieldReader::NextFunctionType() {
  std::vector<Type> inputs = TypeList();
  return FunctionType(std::move(inputs), TypeList());
}

Error FieldReader::UnknownCode(std::string_view kind, uint64_t code) const {
  return TooNew(decoder_.container(), fmt::format("a {} with the code {}", kind, code));
}

Type FieldReader::ElementWithCode(std::span<const ElementCode> table, std::string_view kind, uint64_t code) const {
  const auto row = std::ranges::find(table, code, &ElementCode::code);
  if (row == table.end()) throw UnknownCode(kind, code);
  return {row->element, {}};
}

}  // namespace berth::bytecode
