#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace berth {

// An array in host memory. A stride is in bytes, and may be zero or negative.
struct StridedArray {
  const std::byte* data = nullptr;
  int element_size = 1;
  std::span<const int64_t> dims;
  std::span<const int64_t> strides;
};

// Whether the elements already lie next to each other in row-major order.
bool IsDense(const StridedArray& array);
// Writes the elements next to each other in row-major order.
void CopyToDense(const StridedArray& from, std::byte* to);

}  // namespace berth
