#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/error.h"

namespace berth {

// The end of some work on a device: pending, then done or failed for good. Copies share one state, and any thread
// may use them.
class Event {
 public:
  // Already done. Costs no allocation, which is what work on the caller's own thread returns.
  Event() = default;
  static Event Pending();

  // Call once, on a pending event. Runs the callbacks on this thread.
  void Complete(std::optional<Error> failure = std::nullopt) const;

  bool is_ready() const;
  // Blocks until ready, and throws the failure if there was one.
  void Wait() const;
  // Runs `callback` once ready (at once, if it is) with the failure or null.
  void OnReady(std::function<void(const Error*)> callback) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace berth
