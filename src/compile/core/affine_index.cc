#include "compile/core/affine_index.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace berth {
namespace {

struct Dimension {
  int64_t size;
  int64_t stride;
};
using Dimensions = absl::InlinedVector<Dimension, 6>;

// Innermost first. Dimensions that the layout keeps together become one, so that an index may run across them.
Dimensions Collapse(std::span<const int64_t> dims, std::span<const int64_t> strides) {
  Dimensions collapsed;
  for (size_t i = dims.size(); i-- > 0;) {
    if (dims[i] == 1) continue;
    if (!collapsed.empty() && strides[i] == collapsed.back().stride * collapsed.back().size) {
      collapsed.back().size *= dims[i];
    } else {
      collapsed.push_back({dims[i], strides[i]});
    }
  }
  return collapsed;
}

// An axis that runs past the end of a dimension can be cut at that end, if the end divides it.
std::optional<AxisSplit> FindSplit(const AffineIndex& coordinate, std::span<const int64_t> extents, int64_t size) {
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    const int64_t step = std::abs(coordinate.strides[axis]);
    if (step == 0 || size % step != 0) continue;
    const int64_t inner = size / step;
    if (extents[axis] > inner && extents[axis] % inner == 0) return AxisSplit{static_cast<int>(axis), inner};
  }
  return std::nullopt;
}

}  // namespace

int64_t AffineIndex::Lowest(std::span<const int64_t> extents) const {
  int64_t lowest = offset;
  for (size_t i = 0; i < strides.size(); ++i) lowest += std::min<int64_t>(strides[i], 0) * (extents[i] - 1);
  return lowest;
}

int64_t AffineIndex::Highest(std::span<const int64_t> extents) const {
  int64_t highest = offset;
  for (size_t i = 0; i < strides.size(); ++i) highest += std::max<int64_t>(strides[i], 0) * (extents[i] - 1);
  return highest;
}

bool AffineIndex::IsDense(std::span<const int64_t> extents) const {
  const Dimensions collapsed = Collapse(extents, strides);
  return offset == 0 && (collapsed.empty() || (collapsed.size() == 1 && collapsed[0].stride == 1));
}

bool AffineIndex::IsPermutation(std::span<const int64_t> extents, int64_t count) const {
  absl::InlinedVector<std::pair<int64_t, int64_t>, 6> steps_and_extents;
  for (size_t i = 0; i < strides.size(); ++i) {
    if (strides[i] != 0 && extents[i] != 1) steps_and_extents.emplace_back(std::abs(strides[i]), extents[i]);
  }
  std::ranges::sort(steps_and_extents);
  int64_t covered = 1;
  for (const auto& [step, extent] : steps_and_extents) {
    if (step != covered) return false;
    covered *= extent;
  }
  return covered == count && Lowest(extents) == 0;
}

// Peels one dimension at a time off the position, as digits off a number. The digit of a sum is the sum of the digits
// as long as that sum stays inside the dimension, which is what is checked.
Composition Compose(const AffineIndex& index, std::span<const int64_t> extents, std::span<const int64_t> dims,
                    const AffineIndex& layout) {
  AffineIndex rest = index;
  AffineIndex digit = index;
  AffineIndex composed{layout.offset, Dims(extents.size(), 0)};
  for (const Dimension& dimension : Collapse(dims, layout.strides)) {
    digit.offset = rest.offset % dimension.size;
    rest.offset /= dimension.size;
    composed.offset += digit.offset * dimension.stride;
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      digit.strides[axis] = extents[axis] == 1 ? 0 : rest.strides[axis] % dimension.size;
      rest.strides[axis] /= dimension.size;
      composed.strides[axis] += digit.strides[axis] * dimension.stride;
    }
    if (digit.Lowest(extents) < 0 || digit.Highest(extents) >= dimension.size) {
      return {.split = FindSplit(digit, extents, dimension.size)};
    }
  }
  return {.index = std::move(composed)};
}

std::optional<AffineIndex> CoordinateOf(const AffineIndex& index, const Dims& extents, const Dims& dims, size_t axis) {
  AffineIndex pick{0, Dims(dims.size(), 0)};
  pick.strides[axis] = 1;
  return Compose(index, extents, dims, pick).index;
}

}  // namespace berth
