#include "import/text/numbers.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "base/error.h"

namespace berth::text {
namespace {

bool IsHex(std::string_view number) { return number.starts_with("0x") || number.starts_with("-0x"); }

Error DoesNotFit(std::string_view number, ElementType type) {
  return InvalidArgument("{} is not a value of type {}", number, type);
}

double ToDouble(std::string_view number, ElementType type) {
  double value = 0;
  const auto [end, status] = std::from_chars(number.begin(), number.end(), value);
  if (end != number.end()) throw DoesNotFit(number, type);
  if (status != std::errc::result_out_of_range) return value;
  const bool is_tiny = number.find('-', 1) != std::string_view::npos;
  return std::copysign(is_tiny ? 0 : HUGE_VAL, number.starts_with('-') ? -1 : 1);
}

}  // namespace

bool IsFloatSpelling(std::string_view number) {
  return !IsHex(number) && number.find_first_of(".eE") != std::string_view::npos;
}

Scalar ToScalar(std::string_view number, ElementType type) {
  if (IsComplex(type)) throw DoesNotFit(number, type);
  const bool is_hex = IsHex(number);
  if (IsFloat(type) && !is_hex) return Scalar::FromDouble(type, ToDouble(number, type));

  const bool is_negative = number.starts_with('-');
  const std::string_view digits = number.substr((is_negative ? 1 : 0) + (is_hex ? 2 : 0));
  uint64_t magnitude = 0;
  const auto [end, status] = std::from_chars(digits.begin(), digits.end(), magnitude, is_hex ? 16 : 10);
  const uint64_t sign_bit = uint64_t{1} << (BitWidth(type) - 1);
  const uint64_t largest_negative = IsUnsigned(type) || IsFloat(type) ? 0 : sign_bit;
  const uint64_t largest = is_negative ? largest_negative : sign_bit + (sign_bit - 1);
  if (status != std::errc() || end != digits.end() || magnitude > largest) throw DoesNotFit(number, type);
  return Scalar::FromBits(type, is_negative ? 0 - magnitude : magnitude);
}

}  // namespace berth::text
