#pragma once

#include "compile/core/builder.h"
#include "compile/rewrite/use_counts.h"

namespace berth {

// JAX interleaves two arrays, as associative_scan does at every level, by padding the gaps of each with zeros and
// adding them. This writes each element once instead. It is a rewrite of the same form as those in products.h.
Value* Interleave(Builder& builder, const UseCounts& uses, const Op& op, const Values& operands);

}  // namespace berth
