#include "base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/float_mode.h"

namespace berth {
namespace {

// Long enough to bridge the gap between two calls from Python.
constexpr std::chrono::microseconds kSpinTime(300);

// Waits for `is_done` on the core for a microsecond or two, then offers the core to any thread that needs it.
template <typename Condition>
bool SpinBriefly(Condition is_done) {
  constexpr int kPolls = 100;
  for (int i = 0; i < kPolls; ++i) {
    if (is_done()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  std::this_thread::yield();
  return is_done();
}

}  // namespace

ThreadPool::ThreadPool(int thread_count) : shares_(std::clamp<int>(thread_count, 1, kWorkerMask)) {}

ThreadPool::~ThreadPool() {
  is_stopping_ = true;
  state_ += kOneLoop;
  state_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::StartWorkers() {
  try {
    for (int thread = 1; thread < thread_count(); ++thread) workers_.emplace_back([this, thread] { Work(thread); });
  } catch (const std::system_error&) {
    // Under a limit on threads, those that did start take the others' shares.
  }
}

void ThreadPool::ParallelFor(int64_t count, absl::FunctionRef<void(int64_t)> body) {
  if (count <= 1 || thread_count() == 1 || is_busy_.exchange(true, std::memory_order_acquire)) {
    for (int64_t i = 0; i < count; ++i) body(i);
    return;
  }
  if (workers_.empty()) StartWorkers();
  for (int thread = 0; thread < thread_count(); ++thread) {
    shares_[thread].next.store(count * thread / thread_count(), std::memory_order_relaxed);
    shares_[thread].end = count * (thread + 1) / thread_count();
  }
  body_ = &body;
  flushes_subnormals_ = SubnormalMode::IsFlushing();
  state_ += kOneLoop + kOpen;
  state_.notify_all();

  RunShares(0);
  state_ -= kOpen;
  while (!SpinBriefly([&] { return (state_.load(std::memory_order_acquire) & kWorkerMask) == 0; })) {
  }
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  is_busy_.store(false, std::memory_order_release);
  if (failure) std::rethrow_exception(failure);
}

void ThreadPool::RunShares(int thread) noexcept {
  try {
    for (int turn = 0; turn < thread_count(); ++turn) {
      Share& share = shares_[(thread + turn) % thread_count()];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
        if (index < share.end) (*body_)(index);
      }
    }
  } catch (...) {
    const std::lock_guard lock(failure_mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

uint32_t ThreadPool::AwaitLoopAfter(uint32_t seen) {
  uint32_t state = 0;
  const auto has_new_loop = [&] {
    state = state_.load();
    return state / kOneLoop != seen / kOneLoop;
  };
  const auto bedtime = std::chrono::steady_clock::now() + kSpinTime;
  while (!SpinBriefly(has_new_loop)) {
    if (std::chrono::steady_clock::now() > bedtime) state_.wait(state);
  }
  return state;
}

void ThreadPool::Work(int thread) {
  pthread_setname_np(pthread_self(), "berth-worker");
  for (uint32_t state = 0; !is_stopping_;) {
    state = AwaitLoopAfter(state);
    while ((state & kOpen) != 0 && !state_.compare_exchange_weak(state, state + 1)) {
    }
    if ((state & kOpen) == 0) continue;
    const SubnormalMode mode(flushes_subnormals_);
    RunShares(thread);
    state_.fetch_sub(1, std::memory_order_release);
  }
}

}  // namespace berth
