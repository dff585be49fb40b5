#include "ir/scalar.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "ir/small_float.h"

namespace berth {
namespace {

using enum ElementType;

uint64_t LowBits(int count) { return count == 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

Scalar SaturateToInteger(ElementType type, double value) {
  if (std::isnan(value)) return Scalar::FromBits(type, 0);
  if (value <= Scalar::Lowest(type).AsDouble()) return Scalar::Lowest(type);
  if (value >= Scalar::Highest(type).AsDouble()) return Scalar::Highest(type);
  return Scalar::FromBits(type, IsSigned(type) ? static_cast<int64_t>(value) : static_cast<uint64_t>(value));
}

// The float that is furthest from zero in the direction of `sign`.
Scalar ExtremeFloat(ElementType type, double sign) {
  const Scalar infinity = Scalar::FromDouble(type, sign * HUGE_VAL);
  if (!std::isnan(infinity.AsDouble())) return infinity;
  Scalar extreme = Scalar::FromDouble(type, 1);
  for (uint64_t bits = 0; bits <= LowBits(BitWidth(type)); ++bits) {
    const Scalar candidate = Scalar::FromBits(type, bits);
    if (sign * candidate.AsDouble() > sign * extreme.AsDouble()) extreme = candidate;
  }
  return extreme;
}

// Subnormals are converted by hand, because JAX compiles on a thread whose conversions flush them to zero.
constexpr uint32_t kFloatSign = 1U << 31;
constexpr int kSubnormalExponent = -149;

uint32_t EncodeFloat(double value) {
  if (!(std::abs(value) < std::numeric_limits<float>::min())) return std::bit_cast<uint32_t>(static_cast<float>(value));
  const auto magnitude = static_cast<uint32_t>(std::rint(std::ldexp(std::abs(value), -kSubnormalExponent)));
  return std::signbit(value) ? kFloatSign | magnitude : magnitude;
}

double DecodeFloat(uint32_t bits) {
  const uint32_t magnitude = bits & ~kFloatSign;
  if (magnitude >= std::bit_cast<uint32_t>(std::numeric_limits<float>::min())) return std::bit_cast<float>(bits);
  return std::ldexp(magnitude == bits ? 1.0 : -1.0, kSubnormalExponent) * magnitude;
}

}  // namespace

Scalar Scalar::FromBits(ElementType type, uint64_t bits) {
  BERTH_CHECK(!IsComplex(type));
  Scalar scalar;
  scalar.type_ = type;
  scalar.bits_ = bits & LowBits(BitWidth(type));
  return scalar;
}

Scalar Scalar::FromInt(ElementType type, int64_t value) {
  if (type == kBool) return FromBits(type, value != 0 ? 1 : 0);
  if (IsInteger(type)) return FromBits(type, value);
  // Through a double, a large integer would be rounded twice.
  if (type == kF32) return FromDouble(type, static_cast<float>(value));
  return FromDouble(type, static_cast<double>(value));
}

Scalar Scalar::FromDouble(ElementType type, double value) {
  if (type == kBool) return FromBits(type, value != 0 ? 1 : 0);
  if (IsInteger(type)) return SaturateToInteger(type, value);
  if (type == kF64) return FromBits(type, std::bit_cast<uint64_t>(value));
  if (type == kF32) return FromBits(type, EncodeFloat(value));
  return FromBits(type, EncodeSmallFloat(type, value));
}

Scalar Scalar::Load(ElementType type, const std::byte* address) {
  static_assert(std::endian::native == std::endian::little);
  BERTH_CHECK(!IsComplex(type));
  uint64_t bits = 0;
  std::memcpy(&bits, address, ByteWidth(type));
  return FromBits(type, bits);
}

void Scalar::Store(std::byte* address) const { std::memcpy(address, &bits_, ByteWidth(type_)); }

Scalar Scalar::Lowest(ElementType type) {
  if (IsFloat(type)) return ExtremeFloat(type, -1);
  return FromBits(type, IsSigned(type) ? uint64_t{1} << (BitWidth(type) - 1) : 0);
}

Scalar Scalar::Highest(ElementType type) {
  if (IsFloat(type)) return ExtremeFloat(type, 1);
  return FromBits(type, LowBits(IsSigned(type) ? BitWidth(type) - 1 : BitWidth(type)));
}

int64_t Scalar::AsInt() const {
  if (!IsSigned(type_)) return static_cast<int64_t>(bits_);
  const int spare_bits = 64 - BitWidth(type_);
  return static_cast<int64_t>(bits_ << spare_bits) >> spare_bits;
}

double Scalar::AsDouble() const {
  if (type_ == kF64) return std::bit_cast<double>(bits_);
  if (type_ == kF32) return DecodeFloat(static_cast<uint32_t>(bits_));
  if (IsFloat(type_)) return DecodeSmallFloat(type_, static_cast<uint32_t>(bits_));
  return IsSigned(type_) ? static_cast<double>(AsInt()) : static_cast<double>(bits_);
}

Scalar Scalar::ConvertTo(ElementType type) const {
  if (type == type_) return *this;
  if (IsFloat(type_)) return FromDouble(type, AsDouble());
  if (type_ == kU64 && IsFloat(type)) return FromDouble(type, type == kF32 ? static_cast<float>(bits_) : AsDouble());
  return FromInt(type, AsInt());
}

}  // namespace berth
