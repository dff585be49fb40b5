#pragma once

#include <xbyak/xbyak.h>

#include <span>

#include "backends/cpu/machine_code/scalarizer.h"

namespace berth::cpu {

// Generated code keeps the run's table of bases in rbx, and the arena's address in rbp.
// The address of `place`; may load its base into rax.
Xbyak::RegExp AddressOf(Xbyak::CodeGenerator& code, const Place& place);

// Emits a straight line of ops, with AVX and FMA. Returns how many bytes of stack, from rsp up, it uses.
int EmitScalarOps(Xbyak::CodeGenerator& code, std::span<const ScalarOp> ops);

}  // namespace berth::cpu
