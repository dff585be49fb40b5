// Stopping a call that is under way.
#pragma once

#include <atomic>

namespace berth {

// A request to stop, which cannot be taken back. Any thread may use it.
class Cancellation {
 public:
  // The one that governs this thread's work. Outside a CancellationScope it is one that is never cancelled.
  // Whoever hands work to another thread hands this over with it.
  static const Cancellation& Current();

  // Safe in a signal handler.
  void Cancel() { is_cancelled_.store(true, std::memory_order_relaxed); }
  bool is_cancelled() const { return is_cancelled_.load(std::memory_order_relaxed); }
  void ThrowIfCancelled() const {
    if (is_cancelled()) Throw();
  }

  // For generated code: a byte that is zero until Cancel.
  const void* flag() const { return &is_cancelled_; }

 private:
  [[noreturn]] static void Throw();

  std::atomic<bool> is_cancelled_ = false;
};

// While one exists, programs that this thread runs throw soon after `cancellation` is cancelled. It belongs to the
// thread so that it also reaches the programs that host functions run. Null leaves things as they are.
class CancellationScope {
 public:
  explicit CancellationScope(const Cancellation* cancellation);
  ~CancellationScope();
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;

 private:
  const Cancellation* outer_;
};

}  // namespace berth
