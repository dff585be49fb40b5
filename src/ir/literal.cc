#include "ir/literal.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace berth {
namespace {

std::vector<std::byte> BytesOf(Scalar value) {
  std::vector<std::byte> bytes(ByteWidth(value.type()));
  value.Store(bytes.data());
  return bytes;
}

}  // namespace

Literal::Literal(Type type, std::vector<std::byte> bytes) : type_(std::move(type)) {
  if (!type_.is_tensor() || !type_.is_static()) {
    throw InvalidArgument("a constant must be a tensor with a static shape, got {}", type_);
  }
  const size_t width = ByteWidth(type_.element());
  if (bytes.size() != width && bytes.size() != static_cast<size_t>(type_.byte_size())) {
    throw InvalidArgument("a constant of type {} needs {} bytes, got {}", type_, type_.byte_size(), bytes.size());
  }
  // Each element equals the next exactly when the bytes equal themselves shifted by one element.
  if (bytes.size() > width && std::memcmp(bytes.data(), bytes.data() + width, bytes.size() - width) == 0) {
    bytes.resize(width);
    bytes.shrink_to_fit();
  }
  bytes_ = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
}

Literal::Literal(Dims dims, Scalar value) : Literal(Type(value.type(), std::move(dims)), BytesOf(value)) {}

Literal Literal::FromInts(ElementType element, Dims dims, std::span<const int64_t> values) {
  const size_t width = ByteWidth(element);
  std::vector<std::byte> bytes(values.size() * width);
  for (size_t i = 0; i < values.size(); ++i) Scalar::FromInt(element, values[i]).Store(&bytes[i * width]);
  return {Type(element, std::move(dims)), std::move(bytes)};
}

Scalar Literal::at(int64_t index) const {
  const int64_t offset = is_splat() ? 0 : index * ByteWidth(type_.element());
  return Scalar::Load(type_.element(), bytes().data() + offset);
}

Dims Literal::ToInts() const {
  Dims values(type_.element_count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = at(static_cast<int64_t>(i)).AsInt();
  return values;
}

void Literal::CopyTo(std::byte* destination) const {
  const int64_t copies = is_splat() ? type_.element_count() : 1;
  for (int64_t i = 0; i < copies; ++i) destination = std::ranges::copy(bytes(), destination).out;
}

Literal Literal::WithType(Type type) const {
  if (ByteWidth(type.element()) != ByteWidth(type_.element())) {
    std::vector<std::byte> all(type_.byte_size());
    CopyTo(all.data());
    return {std::move(type), std::move(all)};
  }
  BERTH_CHECK(is_splat() || type.byte_size() == type_.byte_size());
  Literal literal = *this;
  literal.type_ = std::move(type);
  return literal;
}

bool Literal::operator==(const Literal& other) const {
  return type_ == other.type_ && (bytes_ == other.bytes_ || std::ranges::equal(bytes(), other.bytes()));
}

}  // namespace berth
