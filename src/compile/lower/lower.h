#pragma once

#include "compile/options.h"
#include "compile/target.h"
#include "ir/ir.h"

namespace berth {

// Turns a verified module's entry function into one function of core ops: calls are inlined, tuples are flattened, a
// token becomes an empty tensor, and every shape is worked out from the shapes of the arguments.
Function Lower(const Module& module, const Target& target, const CompileOptions& options);

}  // namespace berth
