// Rewrites of contractions. Each is given an op of the old function and the copies of its operands, and returns what
// takes its place in the new one, or null.
#pragma once

#include "compile/core/builder.h"
#include "compile/rewrite/use_counts.h"

namespace berth {

// A product that is only transposed writes its result transposed.
Value* WriteProductTransposed(Builder& builder, const UseCounts& uses, const Op& op, const Values& operands);

// A product that is only added to a loop's carry, or to another product, adds to it in place.
Value* AccumulateProduct(Builder& builder, const UseCounts& uses, const Op& op, const Values& operands);

// Weights that a loop would transpose in every round are transposed once, in front of it.
Value* TransposeWeightsOnce(Builder& builder, const UseCounts& uses, const Op& op, const Values& operands);

// So is a matrix that a loop multiplies vectors by, if its rows are too short to make good use of vectors.
Value* TransposeMatrixOnce(Builder& builder, const UseCounts& uses, const Op& op, const Values& operands);

// A few rows times large transposed weights is computed transposed, so that the rows are packed and the weights are
// not.
Value* PackSmallerFactor(Builder& builder, const UseCounts& uses, const Op& op, const Values& operands);

}  // namespace berth
