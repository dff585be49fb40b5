// The encodings of MLIR's own attributes, types and locations.
#include "import/bytecode/decoder.h"

namespace berth::bytecode {
namespace {

enum class AttributeCode : uint64_t {
  kList = 0,
  kDictionary = 1,
  kString = 2,
  kTypedString = 3,
  kSymbol = 4,
  kType = 6,
  kUnit = 7,
  kInteger = 8,
  kFloat = 9,
  kCallSite = 10,
  kFileLineColumn = 11,
  kFused = 12,
  kFusedWithMetadata = 13,
  kNamedLocation = 14,
  kArray = 17,
  kTensor = 18,
  kFileRange = 22,
};

enum class TypeCode : uint64_t {
  kInteger = 0,
  kFunction = 2,
  kComplex = 9,
  kTensor = 13,
  kTensorWithEncoding = 14,
  kTuple = 15,
  kUnrankedTensor = 18,
};

// Code 1 is `index`. Older versions of MLIR write the types from 22 on as text.
constexpr ElementCode kElementCodes[] = {
    {1, ElementType::kI64},
    {3, ElementType::kBF16},
    {4, ElementType::kF16},
    {5, ElementType::kF32},
    {6, ElementType::kF64},
    {22, ElementType::kF8E5M2},
    {23, ElementType::kF8E4M3},
    {24, ElementType::kF8E4M3FN},
    {25, ElementType::kF8E5M2FNUZ},
    {26, ElementType::kF8E4M3FNUZ},
    {27, ElementType::kF8E4M3B11FNUZ},
    {28, ElementType::kF8E3M4},
    {29, ElementType::kF4E2M1FN},
    {30, ElementType::kF6E2M3FN},
    {31, ElementType::kF6E3M2FN},
    {32, ElementType::kF8E8M0FNU},
};

Type ReadIntegerType(FieldReader& fields) {
  constexpr uint64_t kUnsigned = 2;
  const uint64_t width_and_sign = fields.VarInt();
  const std::string name = fmt::format("{}i{}", (width_and_sign & 3) == kUnsigned ? "u" : "", width_and_sign >> 2);
  const std::optional<ElementType> element = ElementTypeNamed(name);
  if (!element) throw TooNew(fields.decoder().container(), "the type " + name);
  return {*element, {}};
}

// Follows a reference to a string attribute without copying the string.
std::string_view ReadStringAttribute(FieldReader& fields) {
  Decoder& decoder = fields.decoder();
  FieldReader string(decoder, EntryAt(decoder.container().attributes, fields.VarInt(), "attribute").bytes);
  if (AttributeCode{string.VarInt()} != AttributeCode::kString) throw Damaged("a location in it has no name");
  return string.String();
}

// The first of `count` locations that is complete. The callers further out are never decoded.
Origin ReadAlternatives(FieldReader& fields, size_t count) {
  Origin origin;
  for (; count > 0 && !origin.is_complete(); --count)
    origin = origin.OrElse(fields.decoder().OriginAt(fields.VarInt()));
  return origin;
}

}  // namespace

Attribute ReadBuiltinAttribute(FieldReader& fields) {
  using enum AttributeCode;
  const uint64_t code = fields.VarInt();
  switch (AttributeCode{code}) {
    case kList:
      return fields.AttributeList();
    case kDictionary:
      return fields.Dictionary();
    case kString:
    case kTypedString:
      return std::string(fields.String());
    case kSymbol:
      return fields.NextAttribute();
    case kType:
      return fields.NextType();
    case kUnit:
      return true;
    case kInteger:
    case kFloat:
      return fields.Number();
    case kArray:
      return fields.Array();
    case kTensor:
      return fields.Tensor();
    default:
      throw fields.UnknownCode("builtin attribute", code);
  }
}

Type ReadBuiltinType(FieldReader& fields) {
  using enum TypeCode;
  const uint64_t code = fields.VarInt();
  switch (TypeCode{code}) {
    case kInteger:
      return ReadIntegerType(fields);
    case kFunction:
      return fields.NextFunctionType();
    case kComplex:
      return ComplexOf(fields.NextType());
    case kTensorWithEncoding:
      fields.VarInt();
      return fields.TensorType();
    case kTensor:
      return fields.TensorType();
    case kTuple:
      return Type::Tuple(fields.TypeList());
    case kUnrankedTensor:
      throw UnrankedTensorError();
  }
  return fields.ElementWithCode(kElementCodes, "builtin type", code);
}

Origin ReadOrigin(FieldReader& fields) {
  using enum AttributeCode;
  switch (AttributeCode{fields.VarInt()}) {
    case kCallSite:
      return ReadAlternatives(fields, 2);
    case kFused:
    case kFusedWithMetadata:
      return ReadAlternatives(fields, fields.Count());
    case kNamedLocation: {
      const std::string_view name = ReadStringAttribute(fields);
      return fields.decoder().OriginAt(fields.VarInt()).Named(name);
    }
    case kFileLineColumn:
      return {ReadStringAttribute(fields), static_cast<int64_t>(fields.VarInt())};
    case kFileRange:
      // Up to four numbers follow their count, and the first is the line.
      return {ReadStringAttribute(fields), fields.Count() == 0 ? 0 : static_cast<int64_t>(fields.VarInt())};
    default:
      return {};
  }
}

}  // namespace berth::bytecode
