// Checks a module against the constraints of the StableHLO specification.
#pragma once

#include "ir/ir.h"

namespace berth {

// How deep regions and calls may nest, taken together. Passes may recurse over both.
inline constexpr int kMaxNesting = 512;
// Compiling inlines every call, and a few lines of calls can stand for more ops than any memory holds.
inline constexpr int64_t kMaxInlinedOps = 10'000'000;

// Throws an error that names the op, the rule, what arrived and the source line.
//
// A verified module has, in every op, the counts and attributes that ops.def lists, dimension numbers that are in
// range, and types that agree with each other wherever their sizes are known. Values are defined before their uses,
// and calls resolve without recursion. Of the `berth.*` ops, foreign ones included, only what ops.def says is checked.
void Verify(const Module& module);

// The part of that which one op decides alone: its counts, attributes and types.
void VerifyOp(const Op& op);

}  // namespace berth
