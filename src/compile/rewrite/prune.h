#pragma once

#include "ir/ir.h"

namespace berth {

// Rebuilds a function of core ops with what can only be seen once all of it exists:
//  - ops, loop carries and branch results that nothing needs are dropped;
//  - a carry that a loop never changes is read from outside, which lets the work on it leave the loop;
//  - with `simplify`, the rewrites in this folder, which depend on how often a value is used, are made.
Function Prune(const Function& function, bool simplify);

}  // namespace berth
