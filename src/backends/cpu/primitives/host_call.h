#pragma once

#include <memory>

#include "backends/cpu/task.h"

namespace berth::cpu {

// For a custom_call primitive. Throws if no host function has its name.
std::unique_ptr<Task> MakeHostCallTask(const Step& step, const Program& program);

}  // namespace berth::cpu
