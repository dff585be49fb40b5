#pragma once

#include "compile/options.h"
#include "compile/program.h"
#include "compile/target.h"
#include "ir/ir.h"

namespace berth {

// Compiles the entry function of a verified module for one device. Takes time linear in the size of the program with
// its calls inlined.
Program Compile(const Module& module, const Target& target, const CompileOptions& options = {});

}  // namespace berth
