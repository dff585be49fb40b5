#pragma once

#include <cstdint>
#include <span>

#include "compile/core/affine_index.h"
#include "ir/type.h"

namespace berth {

// Calls `visit` with every point of `extents`, in row-major order.
template <typename Visit>
void ForEachPoint(std::span<const int64_t> extents, Visit visit) {
  Dims point(extents.size(), 0);
  for (int64_t remaining = Product(extents); remaining > 0; --remaining) {
    visit(point);
    for (size_t axis = point.size(); axis-- > 0 && ++point[axis] == extents[axis];) point[axis] = 0;
  }
}

inline int64_t PositionAt(const AffineIndex& index, std::span<const int64_t> point) {
  int64_t position = index.offset;
  for (size_t axis = 0; axis < point.size(); ++axis) position += index.strides[axis] * point[axis];
  return position;
}

}  // namespace berth
