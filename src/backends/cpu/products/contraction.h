#pragma once

#include <memory>

#include "backends/cpu/task.h"

namespace berth::cpu {

std::unique_ptr<Task> MakeContractionTask(const Step& step, const Program& program);

}  // namespace berth::cpu
