#pragma once

#include <sched.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace berth {

// Whether this many threads outnumber the CPUs that the process began with.
inline bool IsCrowded(size_t thread_count) {
  static const size_t cpu_count = [] {
    cpu_set_t cpus;
    return sched_getaffinity(getpid(), sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE;
  }();
  return thread_count > cpu_count;
}

// Polls `is_done` for as long as waking from sleep would be felt, and returns whether it came true. The core is offered
// to other threads now and then, which takes longer than most waits do. So that is put off, unless threads outnumber
// cores and the one that is awaited may need this very core.
template <typename Condition>
bool SpinUntil(Condition is_done, bool is_crowded) {
  constexpr std::chrono::microseconds kSpinTime(500);
  const int polls_per_turn = is_crowded ? 16 : 1024;
  std::chrono::steady_clock::time_point bedtime;
  for (bool is_first_turn = true;; is_first_turn = false) {
    for (int poll = 0; poll < polls_per_turn; ++poll) {
      if (is_done()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
    const auto now = std::chrono::steady_clock::now();
    if (is_first_turn) bedtime = now + kSpinTime;
    if (now > bedtime) return false;
    std::this_thread::yield();
  }
}

}  // namespace berth
