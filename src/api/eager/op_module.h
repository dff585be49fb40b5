// One op as a program, so that running it alone needs nothing but the ordinary compiler.
#pragma once

#include <span>
#include <string_view>

#include "ir/ir.h"

namespace berth {

// `name` is that of a StableHLO or CHLO op without its dialect.
bool IsEagerOp(std::string_view name);

// A verified module that applies the op to its arguments. The sizes of its results are left for lowering to find.
//
// The attributes are those of ops.def. What StableHLO says with a result type or a region is said with more of them:
// `dtype` (a scalar Type), `shape`, `combiner` and `descending`. Elementwise ops broadcast as NumPy's do.
Module EagerModule(std::string_view name, const Attributes& attributes, std::span<const Type> operands);

}  // namespace berth
