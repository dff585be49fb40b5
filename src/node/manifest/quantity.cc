#include "node/manifest/quantity.h"

#include <absl/numeric/int128.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <limits>
#include <optional>
#include <string>

#include "base/error.h"

namespace berth::node {
namespace {

struct Factor {
  int twos = 0;
  int tens = 0;
};

std::optional<Factor> ParseSuffix(std::string_view suffix) {
  constexpr std::string_view kBinary = "KMGTPE";
  constexpr std::string_view kDecimal = "num kMGTPE";
  constexpr int kLargestExponent = 30;
  if (suffix.empty()) return Factor{};
  if (suffix.size() == 2 && suffix[1] == 'i' && kBinary.find(suffix[0]) != kBinary.npos) {
    return Factor{.twos = 10 * static_cast<int>(kBinary.find(suffix[0]) + 1)};
  }
  if (suffix.size() == 1 && suffix != " " && kDecimal.find(suffix[0]) != kDecimal.npos) {
    return Factor{.tens = 3 * (static_cast<int>(kDecimal.find(suffix[0])) - 3)};
  }
  int exponent = 0;
  const bool has_exponent =
      absl::ascii_tolower(suffix[0]) == 'e' && absl::SimpleAtoi(std::string(suffix.substr(1)), &exponent);
  if (!has_exponent || exponent < -kLargestExponent || exponent > kLargestExponent) return std::nullopt;
  return Factor{.tens = exponent};
}

}  // namespace

int64_t ParseQuantity(std::string_view text, int64_t scale) {
  constexpr size_t kMostDigits = 17;  // With the largest suffix and a scale of 1,000 these still fit in 128 bits.
  const std::string_view unsigned_text = text.substr(text.starts_with('+') ? 1 : 0);
  const std::string_view number = unsigned_text.substr(0, unsigned_text.find_first_not_of("0123456789."));
  std::optional<Factor> factor = ParseSuffix(unsigned_text.substr(number.size()));
  std::string digits(number);
  if (const size_t point = digits.find('.'); factor && point != digits.npos) {
    digits.erase(point, 1);
    factor->tens -= static_cast<int>(digits.size() - point);
  }
  uint64_t whole = 0;
  if (!factor || digits.size() > kMostDigits || !absl::SimpleAtoi(digits, &whole)) {
    throw InvalidArgument("{:?} is not an amount", text).WithAdvice("Write it like 2, 500m, 64Mi, 1.5Gi or 10G.");
  }

  const absl::uint128 most = std::numeric_limits<int64_t>::max();
  absl::uint128 value = (absl::uint128(whole) * scale) << factor->twos;
  for (int i = 0; i > factor->tens; --i) value = (value + 9) / 10;
  for (int i = 0; i < factor->tens && value <= most; ++i) value *= 10;
  if (value > most) throw InvalidArgument("{:?} is too large", text);
  return static_cast<int64_t>(value);
}

}  // namespace berth::node
