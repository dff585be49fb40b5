#include "base/thread_pool.h"

#include <gtest/gtest.h>

#include <latch>
#include <stdexcept>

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

TEST(ThreadPool, RunsOnSeveralPreparedThreads) {
  std::atomic<int> prepared = 0;
  ThreadPool pool(3, [&] { ++prepared; });
  std::latch all_inside(3);
  pool.ParallelFor(3, [&](int64_t) { all_inside.arrive_and_wait(); });
  EXPECT_EQ(prepared, 2);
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
