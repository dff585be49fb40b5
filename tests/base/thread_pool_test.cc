#include "base/thread_pool.h"

#include <gtest/gtest.h>

#include <latch>
#include <stdexcept>

#include "base/float_mode.h"

namespace berth {
namespace {

TEST(ThreadPool, VisitsEachIndexOnce) {
  ThreadPool pool(4);
  for (int count = 0; count < 200; ++count) {
    std::vector<int> visits(count);
    pool.ParallelFor(count, [&](int64_t i) { ++visits[i]; });
    EXPECT_EQ(visits, std::vector<int>(count, 1));
  }
}

TEST(ThreadPool, WorkersTreatSubnormalsAsTheCallerDoes) {
  ThreadPool pool(3);
  for (const bool flushes : {true, false}) {
    const SubnormalMode mode(flushes);
    // Nobody leaves until all have arrived, so each thread takes one index.
    std::latch arrivals(pool.thread_count());
    pool.ParallelFor(pool.thread_count(), [&](int64_t) {
      EXPECT_EQ(SubnormalMode::IsFlushing(), flushes);
      arrivals.arrive_and_wait();
    });
  }
}

TEST(ThreadPool, ServesNestedAndConcurrentCallers) {
  ThreadPool pool(3);
  std::atomic<int> total = 0;
  const auto count_to_a_thousand = [&] {
    for (int round = 0; round < 10; ++round) {
      pool.ParallelFor(10, [&](int64_t) { pool.ParallelFor(10, [&](int64_t) { ++total; }); });
    }
  };
  std::thread other(count_to_a_thousand);
  count_to_a_thousand();
  other.join();
  EXPECT_EQ(total, 2000);
}

TEST(ThreadPool, RethrowsAndGoesOnWorking) {
  ThreadPool pool(2);
  const auto fail_last = [](int64_t i) {
    if (i == 99) throw std::out_of_range("the last");
  };
  EXPECT_THROW(pool.ParallelFor(100, fail_last), std::out_of_range);
  std::atomic<int> total = 0;
  pool.ParallelFor(100, [&](int64_t) { ++total; });
  EXPECT_EQ(total, 100);
}

}  // namespace
}  // namespace berth
