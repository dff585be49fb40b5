#include "runtime/event.h"

#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

namespace berth {

struct Event::State {
  // `failure` is written before `ready` is set and never after, so whoever sees `ready` may read it without the lock.
  std::atomic<bool> ready = false;
  std::optional<Error> failure;
  std::mutex mutex;
  std::vector<std::function<void(const Error*)>> callbacks;

  const Error* failure_or_null() const { return failure ? &*failure : nullptr; }
};

Event Event::Pending() {
  Event event;
  event.state_ = std::make_shared<State>();
  return event;
}

void Event::Complete(std::optional<Error> failure) const {
  BERTH_CHECK(state_ != nullptr);
  // A waiter or a callback may destroy this very event.
  const std::shared_ptr<State> state = state_;
  std::vector<std::function<void(const Error*)>> callbacks;
  {
    const std::lock_guard lock(state->mutex);
    BERTH_CHECK(!state->ready);
    state->failure = std::move(failure);
    state->ready = true;
    callbacks.swap(state->callbacks);
  }
  state->ready.notify_all();
  for (const auto& callback : callbacks) callback(state->failure_or_null());
}

bool Event::is_ready() const { return state_ == nullptr || state_->ready; }

void Event::Wait() const {
  if (state_ == nullptr) return;
  state_->ready.wait(false);
  if (const Error* failure = state_->failure_or_null()) throw Error(*failure);
}

void Event::OnReady(std::function<void(const Error*)> callback) const {
  if (state_ == nullptr) return callback(nullptr);
  {
    const std::lock_guard lock(state_->mutex);
    if (!state_->ready) {
      state_->callbacks.push_back(std::move(callback));
      return;
    }
  }
  callback(state_->failure_or_null());
}

}  // namespace berth
