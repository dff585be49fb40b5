// Rewrites complex arithmetic as real arithmetic, so that no later stage and no back end's kernel knows complex types.
#pragma once

#include <vector>

#include "ir/ir.h"

namespace berth {

// `function`, with each complex tensor as a real one that has a last dimension of two: the same bytes. One that has no
// complex value is returned as it is.
Function SplitComplex(Function function, bool simplify);

// The types that an op which is run whole was lowered with, complex ones included.
std::vector<Type> UnsplitOperandTypes(const Op& op);
std::vector<Type> UnsplitResultTypes(const Op& op);

}  // namespace berth
