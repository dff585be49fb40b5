#include "runtime/event.h"

#include <gmock/gmock.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/error_matchers.h"

namespace berth {
namespace {

TEST(Event, IsDoneByDefault) {
  const Event event;
  bool succeeded = false;
  event.OnReady([&](const Error* failure) { succeeded = failure == nullptr; });
  EXPECT_TRUE(event.is_ready());
  EXPECT_TRUE(succeeded);
}

TEST(Event, GivesItsFailureToEarlyAndLateCallers) {
  const Event event = Event::Pending();
  std::vector<std::string> seen;
  const auto note = [&](const Error* failure) { seen.push_back(failure->summary()); };
  event.OnReady(note);
  EXPECT_FALSE(event.is_ready());
  EXPECT_THAT(seen, testing::IsEmpty());

  event.Complete(DataLoss("lost"));
  event.OnReady(note);
  EXPECT_THAT(seen, testing::ElementsAre("lost", "lost"));
  EXPECT_THAT([&] { event.Wait(); }, Fails(ErrorCode::kDataLoss, "lost"));
}

TEST(Event, RunsEachCallbackOnceWhileThreadsRace) {
  constexpr int kThreads = 4;
  for (int round = 0; round < 100; ++round) {
    const Event event = Event::Pending();
    std::atomic<int> calls = 0;
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        event.OnReady([&](const Error* /*failure*/) { ++calls; });
        event.Wait();
        EXPECT_TRUE(event.is_ready());
      });
    }
    event.Complete();
    threads.clear();
    ASSERT_EQ(calls, kThreads);
  }
}

TEST(Event, CompletesOnlyOnce) {
  const Event event = Event::Pending();
  event.Complete();
  EXPECT_THROW(event.Complete(DataLoss("late")), Error);
  EXPECT_NO_THROW(event.Wait());
}

}  // namespace
}  // namespace berth
