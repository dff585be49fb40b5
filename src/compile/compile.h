#pragma once

#include "compile/options.h"
#include "compile/program.h"
#include "compile/target.h"
#include "ir/ir.h"

namespace berth {

// Compiles the entry function of a verified module for one device. Takes time linear in the size of the program with
// its calls inlined.
Program Compile(const Module& module, const Target& target, const CompileOptions& options = {});

// The two ends of Compile, for a pass that works in between. The first gives a program that has a name and a signature,
// and the second its steps, from a function of core ops without complex values.
Program SignatureOf(const Module& module, const Function& lowered, const CompileOptions& options);
void Schedule(const Function& lowered, std::span<const Attributes> argument_attributes, const Target& target,
              const CompileOptions& options, Program& program);

}  // namespace berth
