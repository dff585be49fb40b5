// Decodes a file's attributes, types and locations: each at most once, and only when it is first asked for.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "import/bytecode/container.h"
#include "import/origin.h"
#include "import/values.h"
#include "ir/attribute.h"

namespace berth::bytecode {

// References that it returns are valid for as long as it is.
class Decoder {
 public:
  Decoder(const Container& container, size_t file_size);

  const Container& container() const { return container_; }
  const Attribute& AttributeAt(uint64_t index, NumberTypes types);
  const Type& TypeAt(uint64_t index);
  const Origin& OriginAt(uint64_t index);
  const Location& LocationAt(uint64_t index);

 private:
  // `size` counts the value's parts as a tree. The file shares parts, so a short one can describe a huge tree.
  template <typename T>
  struct Decoded {
    T value;
    int64_t size;
  };
  template <typename T>
  using Cache = std::vector<std::unique_ptr<Decoded<T>>>;
  struct Place {
    std::optional<Origin> origin;
    Location location;
  };

  template <typename T, typename Decode>
  const T& Cached(std::unique_ptr<Decoded<T>>& slot, Decode decode);
  Attribute DecodeAttribute(const Container::Entry& entry, NumberTypes types);
  Type DecodeType(const Container::Entry& entry);

  const Container& container_;
  Cache<Attribute> attributes_;
  Cache<Attribute> attributes_with_number_types_;
  Cache<Type> types_;
  std::vector<Place> places_;
  int depth_ = 0;
  int64_t size_so_far_ = 0;  // Of the value being decoded.
  int64_t max_size_;
};

// A type that has no fields.
struct ElementCode {
  uint64_t code;
  ElementType element;
};

// Reads the fields of one attribute or type, most of which refer to others.
class FieldReader : public ByteReader {
 public:
  FieldReader(Decoder& decoder, ByteReader bytes, NumberTypes types = NumberTypes::kDrop)
      : ByteReader(bytes), decoder_(decoder), types_(types) {}

  Decoder& decoder() const { return decoder_; }

  std::string_view String() { return EntryAt(decoder_.container().strings, VarInt(), "string"); }
  const Attribute& NextAttribute() { return decoder_.AttributeAt(VarInt(), types_); }
  // Null if it is absent.
  const Attribute* OptionalAttribute();
  const Type& NextType() { return decoder_.TypeAt(VarInt()); }

  // Lists, each after its length.
  Attribute::List AttributeList();
  std::vector<Type> TypeList();
  Dims Ints();

  // The layouts that the builtin and vhlo dialects share.
  Scalar NextScalar(ElementType type);
  Attribute Number();
  Attribute Array();
  Attributes Dictionary();
  Literal Tensor();
  Type TensorType();
  Type NextFunctionType();

  // The error for a kind of attribute or type, such as "vhlo type", whose code is not known.
  Error UnknownCode(std::string_view kind, uint64_t code) const;
  // Throws that error if `code` is not in `table`.
  Type ElementWithCode(std::span<const ElementCode> table, std::string_view kind, uint64_t code) const;

 private:
  Decoder& decoder_;
  NumberTypes types_;
};

// Each dialect's encodings start with a code that says which kind of attribute or type follows.
Attribute ReadBuiltinAttribute(FieldReader& fields);
Type ReadBuiltinType(FieldReader& fields);
Origin ReadOrigin(FieldReader& fields);
Attribute ReadVhloAttribute(FieldReader& fields);
Type ReadVhloType(FieldReader& fields);
Attribute ReadShardyAttribute(FieldReader& fields);

}  // namespace berth::bytecode
