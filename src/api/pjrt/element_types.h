// PJRT's numbers for element types. It counts a token as an element type too.
#pragma once

#include <cstdint>
#include <span>

#include "ir/type.h"

namespace berth::pjrt {

// Throws for an element type that Berth does not have.
Type TypeFromPjrt(int type_number, std::span<const int64_t> dims);
// Throws for a tuple, which PJRT cannot describe.
int PjrtTypeNumber(const Type& type);

}  // namespace berth::pjrt
