#pragma once

#include "compile/program.h"
#include "compile/target.h"

namespace berth {

// Gives every buffer of a fused program its place, so that a run allocates nothing but its results and one arena.
void PlanMemory(Program& program, const Target& target);

}  // namespace berth
