// A tensor whose elements are part of the program.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "ir/scalar.h"
#include "ir/type.h"

namespace berth {

// Immutable, and cheap to copy. A literal whose elements are all equal (a splat) stores one of them.
class Literal {
 public:
  Literal() = default;
  // `bytes` holds every element in row-major order, or one element for all. Throws if it holds neither.
  Literal(Type type, std::vector<std::byte> bytes);
  Literal(Dims dims, Scalar value);
  // A tensor of shape `dims` with `values` converted to `element`.
  static Literal FromInts(ElementType element, Dims dims, std::span<const int64_t> values);

  const Type& type() const { return type_; }
  bool is_splat() const { return bytes().size() == static_cast<size_t>(ByteWidth(type_.element())); }
  // One element if is_splat().
  std::span<const std::byte> bytes() const { return bytes_ ? *bytes_ : std::span<const std::byte>(); }

  // The element at a row-major position. Not for complex types.
  Scalar at(int64_t index) const;
  Dims ToInts() const;
  // Writes all type().byte_size() bytes.
  void CopyTo(std::byte* destination) const;
  // The same bytes as another type, which must be of the same byte size unless this is a splat.
  Literal WithType(Type type) const;

  bool operator==(const Literal& other) const;

 private:
  Type type_;
  std::shared_ptr<const std::vector<std::byte>> bytes_;
};

}  // namespace berth
