#pragma once

#include <memory>

#include "backends/cpu/machine_code/code_memory.h"
#include "backends/cpu/task.h"

namespace berth::cpu {

std::unique_ptr<Task> MakeTileTask(const Kernel& kernel, const Program& program, CodeMemory& code, bool is_in_loop);

}  // namespace berth::cpu
