// NumPy's file format for one array.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "import/tensor_files/host_tensor.h"

namespace berth {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// The tensor lies within `file`, unless that is column-major or big-endian. `is_on_device`: other bytes may follow.
HostTensor ReadNpy(const SharedBytes& file, bool is_on_device = false);
// All of a .npy file that comes before the elements.
std::string NpyPreamble(const Type& type);

// "float32". None for the types that NumPy lacks, which it saves as bare bytes.
std::optional<std::string_view> NumpyName(ElementType element);

}  // namespace berth
