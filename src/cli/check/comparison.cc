#include "cli/check/comparison.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/error.h"

namespace berth::cli {
namespace {

// One number, or the two parts of a complex one.
using Element = absl::InlinedVector<Scalar, 2>;

Element ElementAt(const Literal& literal, int64_t position) {
  const ElementType type = literal.type().element();
  const ElementType part = PartType(type);
  const std::byte* start = literal.bytes().data() + (literal.is_splat() ? 0 : position * ByteWidth(type));
  Element element;
  for (int offset = 0; offset < ByteWidth(type); offset += ByteWidth(part)) {
    element.push_back(Scalar::Load(part, start + offset));
  }
  return element;
}

uint64_t UlpsBetween(Scalar a, Scalar b) {
  const double x = a.AsDouble();
  const double y = b.AsDouble();
  if (a == b || (std::isnan(x) && std::isnan(y))) return 0;
  if (!std::isfinite(x) || !std::isfinite(y)) return std::numeric_limits<uint64_t>::max();
  // The bits of a magnitude count the values between it and zero.
  const uint64_t a_steps = Scalar::FromDouble(a.type(), std::abs(x)).bits();
  const uint64_t b_steps = Scalar::FromDouble(b.type(), std::abs(y)).bits();
  if (std::signbit(x) != std::signbit(y)) return a_steps + b_steps;
  return std::max(a_steps, b_steps) - std::min(a_steps, b_steps);
}

bool Matches(const Element& actual, const Element& expected, const Tolerance& tolerance) {
  if (!IsFloat(actual[0].type())) return actual == expected;
  if (const auto* ulps = std::get_if<WithinUlps>(&tolerance)) {
    const uint64_t apart =
        std::max(UlpsBetween(actual.front(), expected.front()), UlpsBetween(actual.back(), expected.back()));
    return apart >= ulps->least && apart <= ulps->most;
  }
  const auto* within = std::get_if<WithinDistance>(&tolerance);
  return std::ranges::equal(actual, expected, [&](Scalar a, Scalar b) {
    const double x = a.AsDouble();
    const double y = b.AsDouble();
    if (x == y) return true;
    return within != nullptr && ((std::isnan(x) && std::isnan(y)) || std::abs(x - y) <= within->distance);
  });
}

std::string Spell(Scalar value) {
  if (value.type() == ElementType::kF64) return fmt::format("{}", value.AsDouble());
  if (IsFloat(value.type())) return fmt::format("{}", static_cast<float>(value.AsDouble()));
  return IsSigned(value.type()) ? std::to_string(value.AsInt()) : std::to_string(value.bits());
}

std::string Spell(const Element& element) {
  return element.size() == 1 ? Spell(element[0]) : fmt::format("({}, {})", Spell(element[0]), Spell(element[1]));
}

std::string Spell(const Tolerance& tolerance) {
  if (const auto* within = std::get_if<WithinDistance>(&tolerance)) return fmt::format(" within {}", within->distance);
  const auto* ulps = std::get_if<WithinUlps>(&tolerance);
  if (ulps == nullptr) return "";
  return ulps->least == 0 ? fmt::format(" within {} ULP", ulps->most)
                          : fmt::format(" at {} to {} ULP", ulps->least, ulps->most);
}

Dims IndexOf(int64_t position, const Dims& dims) {
  Dims index = RowMajorStrides(dims);
  for (size_t i = 0; i < dims.size(); ++i) index[i] = position / index[i] % dims[i];
  return index;
}

}  // namespace

void RequireMatch(const Literal& actual, const Literal& expected, const Tolerance& tolerance) {
  const Type& type = actual.type();
  if (type.element() != expected.type().element() || type.dims() != expected.type().dims()) {
    throw InvalidArgument("expected a {}, got a {}", expected.type(), type).WithAdvice("Compare tensors of one type.");
  }
  int64_t first = 0;
  int64_t count = 0;
  for (int64_t position = 0; position < type.element_count(); ++position) {
    if (Matches(ElementAt(actual, position), ElementAt(expected, position), tolerance)) continue;
    if (count == 0) first = position;
    ++count;
  }
  if (count == 0) return;
  throw InvalidArgument("{} of {} elements differ: at {}, expected {}{}, got {}", count, type.element_count(),
                        ToString(IndexOf(first, type.dims())), Spell(ElementAt(expected, first)), Spell(tolerance),
                        Spell(ElementAt(actual, first)))
      .WithAdvice("Correct the expected value. If it is right, this is a fault in Berth: report it with the file.");
}

}  // namespace berth::cli
