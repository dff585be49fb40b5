// Turns numbers as text spells them into elements.
#pragma once

#include <string_view>

#include "ir/scalar.h"

namespace berth::text {

// Whether `number` has a fraction or an exponent.
bool IsFloatSpelling(std::string_view number);

// A hexadecimal number gives a float's bits. Throws if the number does not fit an integer type, read as signed or not.
Scalar ToScalar(std::string_view number, ElementType type);

}  // namespace berth::text
