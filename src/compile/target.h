#pragma once

#include <cstdint>
#include <vector>

#include "ir/element_type.h"

namespace berth {

// What the compiler needs to know about a back end.
struct Target {
  // The element types that it has matrix-product kernels for. Products of other types become loop kernels.
  std::vector<ElementType> contraction_types;
  // A product with fewer multiplications than this is quicker as a loop kernel, which fuses with its neighbours.
  int64_t min_contraction_size = 0;
  // The most elements in a row that a kernel may go over more than once, as softmax does.
  int64_t max_revisited_row = 0;
  // A scatter that adds many updates to a small array may add them to this many copies at once, and then combine those.
  int64_t max_scatter_parts = 1;
  // Steps that hand a large array on to each other run in blocks of about this many bytes, unless it is zero.
  int64_t block_bytes = 0;
  // Every buffer starts at a multiple of this many bytes.
  int64_t alignment = 1;
};

}  // namespace berth
