#pragma once

#include "compile/options.h"
#include "compile/target.h"
#include "ir/ir.h"

namespace berth {

// A flattened module with every size known: the arguments have the types in `options`, what is computed from shapes has
// become constants, and each dynamic op has become its static twin.
Module Specialize(Module flat, const Target& target, const CompileOptions& options);

}  // namespace berth
