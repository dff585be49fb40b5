#pragma once

#include <chrono>
#include <thread>

namespace berth {

// Polls `is_done` for as long as waking from sleep would be felt, and returns whether it came true. The core is offered
// to other threads every microsecond or two, so this also does no harm where devices outnumber cores.
template <typename Condition>
bool SpinUntil(Condition is_done) {
  constexpr std::chrono::microseconds kSpinTime(500);
  constexpr int kPollsPerTurn = 64;
  std::chrono::steady_clock::time_point bedtime;
  for (bool is_first_turn = true;; is_first_turn = false) {
    for (int poll = 0; poll < kPollsPerTurn; ++poll) {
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
