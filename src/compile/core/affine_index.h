// Positions in a row-major array as affine functions of loop axes. Every way of moving elements without computing
// (reshape, transpose, broadcast, slice, reverse, windows) is one of these, so they all compose by one rule.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ir/type.h"

namespace berth {

// At the point x of some axes, the position offset + sum(strides[i] * x[i]).
struct AffineIndex {
  int64_t offset = 0;
  Dims strides;

  // Each point of `extents` at its own row-major position.
  static AffineIndex Dense(std::span<const int64_t> extents) { return {0, RowMajorStrides(extents)}; }

  // The least and the greatest position over `extents`.
  int64_t Lowest(std::span<const int64_t> extents) const;
  int64_t Highest(std::span<const int64_t> extents) const;

  // Whether the points of `extents`, in row-major order, are at positions 0, 1, 2 and so on.
  bool IsDense(std::span<const int64_t> extents) const;
  // Whether the axes with a stride reach each of the positions [0, count) exactly once.
  bool IsPermutation(std::span<const int64_t> extents, int64_t count) const;

  bool operator==(const AffineIndex&) const = default;
};

// A way to cut an axis into an outer and an inner one.
struct AxisSplit {
  int axis;
  int64_t inner_extent;
};

// Where `index`, a position in an array of shape `dims`, lies in another array that is laid out as `layout`.
struct Composition {
  // Absent if that is not affine in the axes.
  std::optional<AffineIndex> index;
  // Present instead if it may become affine once an axis is split.
  std::optional<AxisSplit> split;
};
Composition Compose(const AffineIndex& index, std::span<const int64_t> extents, std::span<const int64_t> dims,
                    const AffineIndex& layout);

// The coordinate along `axis` of a position in an array of shape `dims`, if that is affine.
std::optional<AffineIndex> CoordinateOf(const AffineIndex& index, const Dims& extents, const Dims& dims, size_t axis);

}  // namespace berth
