#pragma once

#include "compile/program.h"
#include "compile/target.h"

namespace berth {

// Finds runs of products and kernels that hand a large array on to each other row by row, and makes each run one
// Blockwise step. That is how attention goes without its scores, and how a product's epilogue finds it in the cache.
// It comes after fusion, and before memory is planned.
void RunInBlocks(Program& program, const Target& target);

}  // namespace berth
