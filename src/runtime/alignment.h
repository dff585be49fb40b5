#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/element_type.h"

namespace berth {

inline bool IsAlignedFor(ElementType element, const std::byte* address) {
  return reinterpret_cast<uintptr_t>(address) % ByteWidth(PartType(element)) == 0;
}

}  // namespace berth
