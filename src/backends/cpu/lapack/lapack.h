// The decompositions that run on LAPACK. compile/lower/lapack_calls.cc lists their operands and results.
#pragma once

#include "backends/cpu/primitives/primitives.h"

namespace berth::cpu {

bool IsLapackCall(const Primitive& primitive);
PrimitiveFunction RunLapackCall;

}  // namespace berth::cpu
