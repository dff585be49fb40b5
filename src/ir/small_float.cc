#include "ir/small_float.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace berth {
namespace {

// How a format spends the codes that IEEE 754 keeps for infinity and NaN.
enum class Specials {
  kIeee,
  kNanIsAllOnes,       // No infinity.
  kNanIsNegativeZero,  // No infinity and no negative zero.
  kNone,
};

struct Format {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  uint32_t sign_bit() const { return 1U << (exponent_bits + mantissa_bits); }
  uint32_t infinity() const { return ((1U << exponent_bits) - 1) << mantissa_bits; }
  uint32_t largest() const {
    if (specials == Specials::kIeee) return infinity() - 1;
    return sign_bit() - (specials == Specials::kNanIsAllOnes ? 2 : 1);
  }
};

Format FormatOf(ElementType type) {
  using enum ElementType;
  switch (type) {
    case kF4E2M1FN:
      return {2, 1, 1, Specials::kNone};
    case kF6E2M3FN:
      return {2, 3, 1, Specials::kNone};
    case kF6E3M2FN:
      return {3, 2, 3, Specials::kNone};
    case kF8E3M4:
      return {3, 4, 3, Specials::kIeee};
    case kF8E4M3:
      return {4, 3, 7, Specials::kIeee};
    case kF8E4M3FN:
      return {4, 3, 7, Specials::kNanIsAllOnes};
    case kF8E4M3FNUZ:
      return {4, 3, 8, Specials::kNanIsNegativeZero};
    case kF8E4M3B11FNUZ:
      return {4, 3, 11, Specials::kNanIsNegativeZero};
    case kF8E5M2:
      return {5, 2, 15, Specials::kIeee};
    case kF8E5M2FNUZ:
      return {5, 2, 16, Specials::kNanIsNegativeZero};
    case kBF16:
      return {8, 7, 127, Specials::kIeee};
    case kF16:
      return {5, 10, 15, Specials::kIeee};
    default:
      throw Internal("{} is not a small float", type);
  }
}

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// f8E8M0FNU is a bare exponent: it has no sign, no mantissa and no zero.
constexpr uint32_t kPowerOfTwoNan = 0xFF;
constexpr int kPowerOfTwoBias = 127;

uint32_t EncodePowerOfTwo(double value) {
  if (!(value > 0) || std::isinf(value)) return kPowerOfTwoNan;
  const int below = std::ilogb(value);
  const int nearest = std::ldexp(value, -below) >= 1.5 ? below + 1 : below;
  return std::clamp<int>(nearest + kPowerOfTwoBias, 0, kPowerOfTwoNan);
}

uint32_t EncodeNan(const Format& format, uint32_t sign) {
  switch (format.specials) {
    case Specials::kIeee:
      return sign | format.infinity() | (1U << (format.mantissa_bits - 1));
    case Specials::kNanIsAllOnes:
      return sign | (format.sign_bit() - 1);
    default:
      return format.sign_bit();
  }
}

uint32_t EncodeOverflow(const Format& format, uint32_t sign) {
  if (format.specials == Specials::kIeee) return sign | format.infinity();
  return format.specials == Specials::kNone ? sign | format.largest() : EncodeNan(format, sign);
}

}  // namespace

double DecodeSmallFloat(ElementType type, uint32_t bits) {
  if (type == ElementType::kF8E8M0FNU) {
    return bits == kPowerOfTwoNan ? kNan : std::ldexp(1.0, static_cast<int>(bits) - kPowerOfTwoBias);
  }
  const Format format = FormatOf(type);
  const uint32_t magnitude = bits & (format.sign_bit() - 1);
  const double sign = (bits & format.sign_bit()) != 0 ? -1.0 : 1.0;
  if (format.specials == Specials::kNanIsNegativeZero && bits == format.sign_bit()) return kNan;
  if (format.specials == Specials::kIeee && magnitude == format.infinity()) return sign * HUGE_VAL;
  if (magnitude > format.largest()) return std::copysign(kNan, sign);

  const int exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const uint32_t implicit_one = exponent == 0 ? 0 : 1U << format.mantissa_bits;
  const uint32_t significand = implicit_one | (magnitude & ((1U << format.mantissa_bits) - 1));
  return sign * std::ldexp(significand, std::max(exponent, 1) - format.bias - format.mantissa_bits);
}

uint32_t EncodeSmallFloat(ElementType type, double value) {
  if (type == ElementType::kF8E8M0FNU) return EncodePowerOfTwo(value);
  const Format format = FormatOf(type);
  const uint32_t sign = std::signbit(value) ? format.sign_bit() : 0;
  if (std::isnan(value)) return EncodeNan(format, sign);
  if (std::isinf(value)) return EncodeOverflow(format, sign);

  // Codes count the representable magnitudes in order, so a significand that rounds up carries into the exponent.
  const int smallest_exponent = 1 - format.bias;
  const int exponent = value == 0 ? smallest_exponent : std::max(std::ilogb(value), smallest_exponent);
  const auto significand =
      static_cast<int64_t>(std::rint(std::ldexp(std::abs(value), format.mantissa_bits - exponent)));
  const int64_t magnitude = (int64_t{exponent - smallest_exponent} << format.mantissa_bits) + significand;
  if (magnitude > format.largest()) return EncodeOverflow(format, sign);
  if (magnitude == 0 && format.specials == Specials::kNanIsNegativeZero) return 0;
  return sign | static_cast<uint32_t>(magnitude);
}

}  // namespace berth
