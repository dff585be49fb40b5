// Waiting for the kernel where it sends no event.
#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

namespace berth::node {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;
using std::chrono::seconds;

// Asks again at growing intervals. Returns whether `condition` came to hold within `limit`.
inline bool WaitUntil(Clock::duration limit, absl::FunctionRef<bool()> condition) {
  const Clock::time_point deadline = Clock::now() + limit;
  for (milliseconds pause(1); !condition(); pause = std::min(2 * pause, milliseconds(100))) {
    if (Clock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

// A time by which something must happen, or none.
using Deadline = std::optional<Clock::time_point>;

inline Deadline Earlier(Deadline a, Deadline b) { return !a || (b && *b < *a) ? b : a; }
inline bool HasPassed(Deadline deadline) { return deadline && *deadline <= Clock::now(); }

// The time-out for poll(2).
inline int MillisecondsUntil(Deadline deadline) {
  if (!deadline) return -1;
  const milliseconds left = std::chrono::ceil<milliseconds>(*deadline - Clock::now());
  return static_cast<int>(std::clamp<milliseconds>(left, milliseconds(0), std::chrono::hours(24)).count());
}

}  // namespace berth::node
