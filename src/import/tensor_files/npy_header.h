// The header of a .npy file, which is a Python dictionary in source form.
#pragma once

#include <string>
#include <string_view>

#include "ir/type.h"

namespace berth {

struct NpyHeader {
  std::string descriptor;  // Byte order, kind and size: "<f4".
  bool is_column_major = false;
  Dims dims;
};

NpyHeader ParseNpyHeader(std::string_view text);
std::string FormatNpyHeader(const NpyHeader& header);

}  // namespace berth
