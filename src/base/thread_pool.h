#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace berth {

// Spreads short loops over cores. Workers spin briefly between loops, because waking one costs more than many kernels
// take, and then sleep, so an idle pool uses no CPU. A loop never waits for a worker that has not started on it.
class ThreadPool {
 public:
  // `thread_count` includes the thread that calls ParallelFor.
  explicit ThreadPool(int thread_count);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int thread_count() const { return static_cast<int>(shares_.size()); }

  // Calls `body` once for each index in [0, count), and rethrows the first exception from it. Each thread starts on the
  // same share of every loop, so data tends to stay in one core's cache from loop to loop, and then helps the others.
  // The workers treat subnormal floats as the caller does.
  // Any thread may call this; while the pool is busy, the loop runs on the caller alone.
  void ParallelFor(int64_t count, absl::FunctionRef<void(int64_t)> body);

 private:
  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end = 0;
  };

  void StartWorkers();
  void Work(int thread);
  uint32_t AwaitLoopAfter(uint32_t seen);
  void RunShares(int thread) noexcept;

  // `state_` is the number of the latest loop, whether workers may still join it, and how many are inside it.
  static constexpr uint32_t kWorkerMask = (1U << 12) - 1;
  static constexpr uint32_t kOpen = 1U << 12;
  static constexpr uint32_t kOneLoop = 1U << 13;
  alignas(64) std::atomic<uint32_t> state_ = 0;
  const absl::FunctionRef<void(int64_t)>* body_ = nullptr;
  bool flushes_subnormals_ = false;

  alignas(64) std::atomic<bool> is_busy_ = false;
  std::atomic<bool> is_stopping_ = false;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<Share> shares_;
  std::vector<std::thread> workers_;  // Started by the first loop that can use them.
};

}  // namespace berth
