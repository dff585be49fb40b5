// Cuts out of a function the ops that one value needs.
#pragma once

#include <absl/functional/function_ref.h>

#include "ir/ir.h"

namespace berth::tensorflow {

// Visits each value from outside `op` that it or its regions use, and each op in its regions.
void ForEachUse(const Op& op, absl::FunctionRef<void(const Value*)> visit_value,
                absl::FunctionRef<void(const Op&)> visit_inner_op);

struct FunctionSlice {
  Function function;
  std::vector<const Value*> arguments;  // What its arguments are in the whole function.
};

// A function that computes `result`, which may lie in a region but must not depend on a region's arguments. It holds
// a constant in place of each value for which `known` gives one.
FunctionSlice SliceFunction(const Value* result, absl::FunctionRef<const Literal*(const Value*)> known);

}  // namespace berth::tensorflow
