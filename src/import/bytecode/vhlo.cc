// The encodings of the attributes and types of vhlo, StableHLO's versioned dialect.
#include <algorithm>
#include <array>

#include "import/bytecode/decoder.h"

namespace berth::bytecode {
namespace {

enum class AttributeCode : uint64_t {
  kList = 1,
  kBool = 2,
  kApiVersion = 5,
  kDictionary = 6,
  kFloat = 8,
  kInteger = 9,
  kOutputOperandAlias = 10,
  kString = 14,
  kTensor = 15,
  kType = 17,
  kSubAxis = 21,
  kAxis = 22,
  kGroupsAlongAxes = 23,
  kMeshAxis = 24,
  kMesh = 25,
};

struct Enumeration {
  uint64_t code;
  std::array<std::string_view, 6> names;  // By value.
};
constexpr Enumeration kEnumerations[] = {
    {3, {"EQ", "NE", "GE", "GT", "LE", "LT"}},
    {4, {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"}},
    {7, {"FFT", "IFFT", "RFFT", "IRFFT"}},
    {11, {"DEFAULT", "HIGH", "HIGHEST"}},
    {12, {"DEFAULT", "THREE_FRY", "PHILOX"}},
    {13, {"", "UNIFORM", "NORMAL"}},
    {16, {"TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}},
};

enum class TypeCode : uint64_t {
  kComplex = 1,
  kFunction = 8,
  kTensor = 20,
  kTensorWithEncoding = 21,
  kToken = 22,
  kTuple = 23,
  kQuantized = 24,
  kUnrankedTensor = 25,
  kQuantizedPerAxis = 30,
};

using enum ElementType;
// Code 9 is `index`, and 26 is the witness of a shape constraint.
constexpr ElementCode kElementCodes[] = {
    {0, kBool},        {2, kBF16},           {3, kF16},       {4, kF32},       {5, kF64},
    {6, kF8E4M3FN},    {7, kF8E5M2},         {9, kI64},       {10, kI4},       {11, kI8},
    {12, kI16},        {13, kI32},           {14, kI64},      {15, kU4},       {16, kU8},
    {17, kU16},        {18, kU32},           {19, kU64},      {26, kBool},     {27, kF8E4M3FNUZ},
    {28, kF8E5M2FNUZ}, {29, kF8E4M3B11FNUZ}, {31, kI2},       {32, kU2},       {35, kF8E4M3},
    {36, kF8E3M4},     {37, kF4E2M1FN},      {38, kF6E2M3FN}, {39, kF6E3M2FN}, {40, kF8E8M0FNU},
};

// A list, not Dims, because that is what the text's `[0, 1]` is.
Attribute::List ReadIntList(FieldReader& fields) {
  const Dims ints = fields.Ints();
  return {ints.begin(), ints.end()};
}

Attributes ReadOutputOperandAlias(FieldReader& fields) {
  return {{"output_tuple_indices", ReadIntList(fields)},
          {"operand_index", fields.SignedVarInt()},
          {"operand_tuple_indices", ReadIntList(fields)}};
}

Attributes ReadAxis(FieldReader& fields) {
  Attributes axis = {{"name", fields.NextAttribute()}};
  if (fields.VarInt() != 0) axis.Set("sub_axis_info", fields.NextAttribute());
  return axis;
}

Attributes ReadMesh(FieldReader& fields) {
  Attributes mesh = {{"axes", fields.NextAttribute()}};
  if (const Attribute* ids = fields.OptionalAttribute()) mesh.Set("device_ids", *ids);
  return mesh;
}

Type ReadQuantizedType(FieldReader& fields, bool has_axis) {
  const bool is_signed = (fields.VarInt() & 1) != 0;
  const ElementType storage = fields.NextType().element();
  if (!IsInteger(storage)) throw Damaged("a quantized type in it is not stored as integers");
  Quantization quantization;
  quantization.expressed = fields.NextType().element();
  if (has_axis) {
    quantization.axis = static_cast<int64_t>(fields.VarInt());
  } else {
    quantization.scales = {fields.NextScalar(kF64).AsDouble()};
    quantization.zero_points = {fields.SignedVarInt()};
  }
  quantization.storage_min = fields.SignedVarInt();
  quantization.storage_max = fields.SignedVarInt();
  if (has_axis) {
    quantization.scales.resize(fields.Count());
    for (double& scale : quantization.scales) scale = fields.NextScalar(kF64).AsDouble();
    const Dims zero_points = fields.Ints();
    quantization.zero_points.assign(zero_points.begin(), zero_points.end());
    if (zero_points.size() != quantization.scales.size()) throw Damaged("a quantized type in it lacks zero points");
  }
  const int bits = BitWidth(storage);
  return Type::Quantized(is_signed ? SignedType(bits) : UnsignedType(bits), {}, std::move(quantization));
}

}  // namespace

Attribute ReadVhloAttribute(FieldReader& fields) {
  const uint64_t code = fields.VarInt();
  switch (AttributeCode{code}) {
    case AttributeCode::kList:
      return fields.AttributeList();
    case AttributeCode::kBool:
      return fields.VarInt() != 0;
    case AttributeCode::kApiVersion:
      return static_cast<int64_t>(fields.VarInt());
    case AttributeCode::kDictionary:
      return fields.Dictionary();
    case AttributeCode::kFloat:
    case AttributeCode::kInteger:
      return fields.Number();
    case AttributeCode::kOutputOperandAlias:
      return ReadOutputOperandAlias(fields);
    case AttributeCode::kString:
      return std::string(fields.String());
    case AttributeCode::kTensor:
      return fields.Tensor();
    case AttributeCode::kType:
      return fields.NextType();
    case AttributeCode::kSubAxis:
      return Attributes{{"pre_size", fields.SignedVarInt()}, {"size", fields.SignedVarInt()}};
    case AttributeCode::kAxis:
      return ReadAxis(fields);
    case AttributeCode::kGroupsAlongAxes:
      return Attributes{{"mesh", fields.NextAttribute()}, {"axes", fields.NextAttribute()}};
    case AttributeCode::kMeshAxis:
      return Attributes{{"name", fields.NextAttribute()}, {"size", fields.SignedVarInt()}};
    case AttributeCode::kMesh:
      return ReadMesh(fields);
  }
  const auto* enumeration = std::ranges::find(kEnumerations, code, &Enumeration::code);
  if (enumeration == std::end(kEnumerations)) throw fields.UnknownCode("vhlo attribute", code);
  return std::string(EntryAt(enumeration->names, fields.VarInt(), "enumerator"));
}

Type ReadVhloType(FieldReader& fields) {
  const uint64_t code = fields.VarInt();
  switch (TypeCode{code}) {
    case TypeCode::kComplex:
      return ComplexOf(fields.NextType());
    case TypeCode::kFunction:
      return fields.NextFunctionType();
    case TypeCode::kTensorWithEncoding:
      fields.VarInt();
      return fields.TensorType();
    case TypeCode::kTensor:
      return fields.TensorType();
    case TypeCode::kToken:
      return Type::Token();
    case TypeCode::kTuple:
      return Type::Tuple(fields.TypeList());
    case TypeCode::kQuantized:
      return ReadQuantizedType(fields, /*has_axis=*/false);
    case TypeCode::kQuantizedPerAxis:
      return ReadQuantizedType(fields, /*has_axis=*/true);
    case TypeCode::kUnrankedTensor:
      throw UnrankedTensorError();
  }
  return fields.ElementWithCode(kElementCodes, "vhlo type", code);
}

}  // namespace berth::bytecode
