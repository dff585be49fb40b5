// Arithmetic on shapes and on lists of dimension numbers.
#pragma once

#include <algorithm>

#include "ir/type.h"

namespace berth {

// first, first + 1, and so on.
Dims Sequence(int64_t count, int64_t first = 0);
inline bool Contains(const Dims& dims, int64_t dim) { return std::ranges::count(dims, dim) != 0; }
// The dimension numbers below `rank` that are not among `excluded`.
Dims OtherDimensions(int64_t rank, const Dims& excluded);
Dims Concatenated(Dims front, const Dims& back);
// values[indices[0]], values[indices[1]], ...
Dims Picked(const Dims& values, const Dims& indices);
// The shape that both broadcast to, by NumPy's rules.
Dims BroadcastShape(const Dims& a, const Dims& b);

// Whether `given` has the element type that is declared, and every size that is.
bool Accepts(const Type& declared, const Type& given);

}  // namespace berth
