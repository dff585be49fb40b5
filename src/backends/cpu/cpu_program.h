#pragma once

#include <memory>
#include <string>

#include "base/thread_pool.h"
#include "compile/program.h"
#include "runtime/device.h"

namespace berth::cpu {

// Turns each step into a task. `device_name` labels the program's spans in a trace.
std::unique_ptr<LoadedProgram> LoadProgram(std::shared_ptr<const Program> program, ThreadPool& pool,
                                           std::string device_name);

// memcpy, on several threads if there is enough to copy.
void CopyBytes(ThreadPool& pool, const std::byte* from, std::byte* to, int64_t size);

}  // namespace berth::cpu
