#pragma once

#include <vector>

#include "ir/ir.h"

namespace berth {

// For each value of `function`, by id, whether a shape is computed from its elements. Those must be known to compile.
std::vector<bool> FindValuesThatDecideShapes(const Module& module, const Function& function);

// If `op` is a real_dynamic_slice from `start` to `start + sizes`, those sizes. Its shape is then known wherever it
// starts.
const Value* SliceSizesOf(const Op& op);

}  // namespace berth
