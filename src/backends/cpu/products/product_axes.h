// The rows, the columns and the depth of a product may each be made of several axes. These find offsets along them.
#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstdint>
#include <span>

namespace berth::cpu {

// An axis and its stride, in elements, in each of the three matrices.
struct ProductAxis {
  int64_t extent;
  int64_t a = 0;
  int64_t b = 0;
  int64_t c = 0;
};
// Outermost first.
using ProductAxes = absl::InlinedVector<ProductAxis, 3>;
// Chooses one of the matrices.
using ProductStride = int64_t ProductAxis::*;

inline int64_t CountOf(std::span<const ProductAxis> axes) {
  int64_t count = 1;
  for (const ProductAxis& axis : axes) count *= axis.extent;
  return count;
}

inline int64_t OffsetAt(std::span<const ProductAxis> axes, ProductStride stride, int64_t index) {
  int64_t offset = 0;
  for (size_t i = axes.size(); i-- > 1;) {
    offset += index % axes[i].extent * (axes[i].*stride);
    index /= axes[i].extent;
  }
  return axes.empty() ? 0 : offset + index * (axes[0].*stride);
}

// Cuts [first, first + count) where the innermost axis starts over. Calls `visit(position, offset, length)` for each
// run, with the position counted from `first`.
template <typename Visit>
void ForEachRun(std::span<const ProductAxis> axes, ProductStride stride, int64_t first, int64_t count, Visit visit) {
  if (axes.size() == 1) return visit(0, first * (axes[0].*stride), count);
  const int64_t extent = axes.back().extent;
  for (int64_t position = 0; position < count;) {
    const int64_t length = std::min(extent - (first + position) % extent, count - position);
    visit(position, OffsetAt(axes, stride, first + position), length);
    position += length;
  }
}

inline void FillOffsets(std::span<const ProductAxis> axes, ProductStride stride, int64_t first, int64_t count,
                        int64_t* offsets) {
  const int64_t step = axes.back().*stride;
  ForEachRun(axes, stride, first, count, [&](int64_t position, int64_t offset, int64_t length) {
    for (int64_t i = 0; i < length; ++i) offsets[position + i] = offset + i * step;
  });
}

// How many of the innermost axes are evenly spaced as one.
inline size_t EvenAxes(std::span<const ProductAxis> axes, ProductStride stride) {
  size_t count = 1;
  for (size_t i = axes.size() - 1; i > 0 && axes[i - 1].*stride == axes[i].*stride * axes[i].extent; --i) ++count;
  return count;
}

// The same offsets in one matrix, from as few axes as can give them.
inline ProductAxes Merged(const ProductAxes& axes, ProductStride stride) {
  ProductAxes merged;
  for (std::span<const ProductAxis> rest = axes; !rest.empty();) {
    const size_t even = EvenAxes(rest, stride);
    ProductAxis axis = rest.back();
    axis.extent = CountOf(rest.last(even));
    merged.insert(merged.begin(), axis);
    rest = rest.first(rest.size() - even);
  }
  return merged;
}

}  // namespace berth::cpu
