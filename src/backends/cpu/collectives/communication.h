#pragma once

#include <memory>

#include "backends/cpu/task.h"

namespace berth::cpu {

// For a primitive of compile/core/communication.h.
std::unique_ptr<Task> MakeCommunicationTask(const Step& step, const Program& program);

}  // namespace berth::cpu
