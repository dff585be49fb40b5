// The floating-point formats of 16 bits and fewer, which C++ has no types for.
#pragma once

#include <cstdint>

#include "ir/element_type.h"

namespace berth {

// Every value of these formats is exactly a double.
double DecodeSmallFloat(ElementType type, uint32_t bits);

// Rounds to the nearest value, ties to even. What is too large becomes infinity; in a format without infinity, NaN;
// and in a format with neither, the largest value.
uint32_t EncodeSmallFloat(ElementType type, double value);

}  // namespace berth
