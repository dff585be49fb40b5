// The element types, as the C API, NumPy and DLPack know them.
#pragma once

#include <berth/berth.h>

#include <cstdint>
#include <optional>
#include <span>

#include "ir/element_type.h"

namespace berth::c {

struct DtypeInfo {
  berth_dtype dtype;
  ElementType element;
  const char* name;
  // None for the types narrower than a byte, which DLPack packs and Berth does not.
  std::optional<uint8_t> dlpack_code;
};

std::span<const DtypeInfo> Dtypes();
const DtypeInfo& DtypeOf(ElementType element);
// Throws if the number is not that of a type.
ElementType ElementOf(int64_t dtype);

}  // namespace berth::c
