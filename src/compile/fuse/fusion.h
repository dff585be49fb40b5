#pragma once

#include "compile/program.h"
#include "compile/target.h"
#include "ir/ir.h"

namespace berth {

// Groups the core ops of `function` into steps, and fills in the program's buffers, parameters, constants and main
// block. The buffers have sizes and no places yet. Without `optimize`, each op that computes is a step of its own.
void Fuse(const Function& function, const Target& target, bool optimize, Program& program);

}  // namespace berth
