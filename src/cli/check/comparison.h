// The ways in which StableHLO's check ops compare two tensors.
#pragma once

#include <cstdint>
#include <variant>

#include "ir/literal.h"

namespace berth::cli {

// As the compare op: the two zeros are equal, and NaN equals nothing.
struct Exactly {};

// Floats at most this far apart. NaN matches NaN.
struct WithinDistance {
  double distance;
};

// Floats that are so many representable values apart. NaN matches NaN, and an infinity only itself.
struct WithinUlps {
  uint64_t least;
  uint64_t most;
};

// Integers are always compared exactly, and complex numbers part by part.
using Tolerance = std::variant<Exactly, WithinDistance, WithinUlps>;

// Throws an error that shows the first element that differs, and says how many do.
void RequireMatch(const Literal& actual, const Literal& expected, const Tolerance& tolerance);

}  // namespace berth::cli
