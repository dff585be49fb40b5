#include <atomic>

#include "backends/cpu/primitives/primitives.h"

namespace berth::cpu {

// A counter-based generator needs its keys only to differ. Counting keeps a process's draws the same on every run.
void RunRandomKey(const PrimitiveCall& call) {
  static std::atomic<uint64_t> next_key = 0;
  *call.Result<uint64_t>(0) = next_key.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace berth::cpu
