#include "import/values.h"

#include "base/math.h"

namespace berth {
namespace {

std::vector<std::byte> UnpackBooleans(std::vector<std::byte> data, int64_t count) {
  const auto size = static_cast<int64_t>(data.size());
  if (size == 1 && data[0] == std::byte{0xFF}) return {std::byte{1}};
  if (size == count || size != CeilDiv(count, 8)) return data;
  std::vector<std::byte> unpacked(count);
  for (int64_t i = 0; i < count; ++i) unpacked[i] = (data[i / 8] >> (i % 8)) & std::byte{1};
  return unpacked;
}

}  // namespace

Literal LiteralFromRawData(const Type& type, std::vector<std::byte> data) {
  if (type.element() == ElementType::kBool && type.is_static()) {
    data = UnpackBooleans(std::move(data), type.element_count());
  }
  if (const int bits = BitWidth(type.element()); bits < 8) {
    const auto mask = static_cast<std::byte>((1 << bits) - 1);
    for (std::byte& element : data) element &= mask;
  }
  return {type, std::move(data)};
}

NumberTypes NumberTypesWithin(std::string_view attribute_name, NumberTypes outside) {
  return attribute_name == "backend_config" || attribute_name == "mhlo.backend_config" ? NumberTypes::kKeep : outside;
}

Attribute NumberAttribute(Scalar number, NumberTypes types) {
  const ElementType type = number.type();
  if (type == ElementType::kBool) return number.bits() != 0;
  if (types == NumberTypes::kKeep && type != ElementType::kI64 && type != ElementType::kF64) return Literal({}, number);
  if (IsFloat(type)) return number.AsDouble();
  return number.AsInt();
}

Attribute ArrayAttribute(ElementType element, std::vector<std::byte> bytes, NumberTypes types) {
  const int64_t count = std::ssize(bytes) / ByteWidth(element);
  Literal array(Type(element, {count}), std::move(bytes));
  if (IsFloat(element) || IsComplex(element) || types == NumberTypes::kKeep) return array;
  return array.ToInts();
}

Type TensorOf(const Type& element, Dims dims) {
  if (!element.is_tensor() || element.rank() != 0) throw InvalidArgument("{} is not an element type", element);
  return element.WithDims(std::move(dims));
}

Type ComplexOf(const Type& part) {
  if (part == Type(ElementType::kF32, {})) return {ElementType::kC64, {}};
  if (part == Type(ElementType::kF64, {})) return {ElementType::kC128, {}};
  throw InvalidArgument("the parts of a complex number must be f32 or f64, got {}", part);
}

Error UnrankedTensorError() {
  return Unimplemented("a tensor has no rank, which StableHLO does not allow")
      .WithAdvice("Export the program with the rank of every argument given. Sizes may stay unknown.");
}

}  // namespace berth
