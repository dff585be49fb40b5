// The ops whose results, along a split dimension, come from a range of the operand that is not the device's own part.
#pragma once

#include <cstdint>

#include "compile/shard/emitter.h"
#include "compile/shard/reshard.h"

namespace berth::shard {

// The device at coordinate c needs `length` indices from first + c * step. They may reach outside the operand.
struct Reach {
  int64_t first;
  int64_t step;
  int64_t length;

  // Whether these ranges stay near the devices' own parts of a dimension of this size. If not, it is gathered.
  bool StaysNear(int64_t size, int64_t parts) const;
};

// For a dimension of an operand whose factor is shifted, where each device makes `result_part` indices of the result.
Reach ReachOf(const Op& op, size_t operand, int64_t dim, int64_t result_part);
// Changes the op's attributes for an operand that is just its reach along `dim`.
void DropShift(const Op& op, int64_t dim, const Reach& reach, Attributes& attributes);

// The reach of a tensor whose dimension `dim` has `size` indices, and is either split by `axes` or whole. What lies
// outside it is `fill`, or anything if that is null.
Value* FetchReach(Emitter& emitter, const Share& share, int64_t dim, int64_t size, const Axes& axes, const Reach& reach,
                  Value* fill);

}  // namespace berth::shard
