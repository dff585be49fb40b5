#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>

namespace berth {

// Calls `work` with each index below `count`, all at once and each on a thread of its own, so that the calls may wait
// for each other. The caller takes index 0. Throws, before any call, if the threads cannot be had; `work` must not
// throw. Threads are kept for the next time, and any thread may call this, also from inside `work`.
void RunAsTeam(size_t count, absl::FunctionRef<void(size_t)> work);

}  // namespace berth
