#pragma once

#include <memory>

#include "backends/cpu/task.h"

namespace berth::cpu {

std::unique_ptr<Task> MakeTileTask(const Kernel& kernel, const Program& program);

}  // namespace berth::cpu
