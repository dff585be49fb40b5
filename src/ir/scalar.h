// One element of any type that is not complex.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/element_type.h"

namespace berth {

class Scalar {
 public:
  Scalar() = default;
  // `bits` is the element as memory holds it; bits beyond the type's width are dropped.
  static Scalar FromBits(ElementType type, uint64_t bits);
  // Both convert as the convert op does: floats round to nearest, integers wrap, and a float saturates into an integer.
  static Scalar FromInt(ElementType type, int64_t value);
  static Scalar FromDouble(ElementType type, double value);

  static Scalar Load(ElementType type, const std::byte* address);
  void Store(std::byte* address) const;

  // The least and the greatest value; infinities where the type has them.
  static Scalar Lowest(ElementType type);
  static Scalar Highest(ElementType type);

  ElementType type() const { return type_; }
  uint64_t bits() const { return bits_; }
  // For bool and the integers. A ui64 above 2^63 comes out negative.
  int64_t AsInt() const;
  double AsDouble() const;
  Scalar ConvertTo(ElementType type) const;

  // Compares bits: NaN equals itself, and the two zeros differ.
  bool operator==(const Scalar&) const = default;

 private:
  ElementType type_ = ElementType::kBool;
  uint64_t bits_ = 0;
};

}  // namespace berth
