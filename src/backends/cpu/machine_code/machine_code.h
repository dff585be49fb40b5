// Loops over tiny tensors, such as an ODE step on three numbers, spend their time entering and leaving vector loops.
// Their steps are unrolled into scalar machine code instead, with values kept in registers from one step to the next.
#pragma once

#include <memory>
#include <span>

#include "backends/cpu/machine_code/code_memory.h"
#include "backends/cpu/task.h"

namespace berth::cpu {

// Whether this CPU has an emitter, and the step (with all the steps inside it) is small enough to gain from it.
bool FitsMachineCode(const Step& step, const Program& program);

// One task for steps that all fit.
std::unique_ptr<Task> MakeMachineCodeTask(std::span<const Step> steps, const Program& program, CodeMemory& code);

}  // namespace berth::cpu
