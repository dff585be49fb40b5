#include "base/strided_copy.h"

#include <cstring>

namespace berth {
namespace {

// The size is a constant so that the copy of one element compiles to a load and a store.
template <int kSize>
void GatherRow(const std::byte* from, int64_t count, int64_t stride, std::byte* to) {
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * kSize, from + i * stride, kSize);
}

void CopyRow(const std::byte* from, int size, int64_t count, int64_t stride, std::byte* to) {
  if (stride == size) {
    std::memcpy(to, from, count * size);
  } else if (size == 2) {
    GatherRow<2>(from, count, stride, to);
  } else if (size == 4) {
    GatherRow<4>(from, count, stride, to);
  } else if (size == 8) {
    GatherRow<8>(from, count, stride, to);
  } else {
    for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * size, from + i * stride, size);
  }
}

// Returns the end of what it wrote.
std::byte* CopyFromAxis(const StridedArray& array, size_t axis, const std::byte* from, std::byte* to) {
  const int64_t count = array.dims[axis];
  const int64_t stride = array.strides[axis];
  if (axis + 1 == array.dims.size()) {
    CopyRow(from, array.element_size, count, stride, to);
    return to + count * array.element_size;
  }
  for (int64_t i = 0; i < count; ++i) to = CopyFromAxis(array, axis + 1, from + i * stride, to);
  return to;
}

}  // namespace

bool IsDense(const StridedArray& array) {
  int64_t dense_stride = array.element_size;
  for (size_t axis = array.dims.size(); axis-- > 0;) {
    if (array.dims[axis] > 1 && array.strides[axis] != dense_stride) return false;
    dense_stride *= array.dims[axis];
  }
  return true;
}

void CopyToDense(const StridedArray& from, std::byte* to) {
  for (const int64_t dim : from.dims) {
    if (dim == 0) return;
  }
  if (from.dims.empty()) {
    std::memcpy(to, from.data, from.element_size);
  } else {
    CopyFromAxis(from, 0, from.data, to);
  }
}

}  // namespace berth
