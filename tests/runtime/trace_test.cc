#include "runtime/trace.h"

#include <gmock/gmock.h>

#include <chrono>

namespace berth {
namespace {

using std::chrono::microseconds;
using testing::HasSubstr;

TEST(Trace, CountsMicrosecondsFromTheFirstSpanOnNamedTracks) {
  const Trace::Clock::time_point origin(std::chrono::hours(5));
  Trace trace;
  trace.Record({"late", "cpu:1", origin + microseconds(7), origin + microseconds(9), "add"});
  trace.Record({"early", "cpu:0", origin, origin + std::chrono::nanoseconds(1500)});
  EXPECT_EQ(trace.ToJson(), R"({"traceEvents":[
{"ph":"M","pid":1,"tid":1,"name":"thread_name","args":{"name":"cpu:0"}},
{"ph":"X","pid":1,"tid":1,"name":"early","ts":0.000,"dur":1.500,"args":{"work":""}},
{"ph":"M","pid":1,"tid":2,"name":"thread_name","args":{"name":"cpu:1"}},
{"ph":"X","pid":1,"tid":2,"name":"late","ts":7.000,"dur":2.000,"args":{"work":"add"}}
]}
)");
}

TEST(Trace, StaysValidJsonWhateverTheNames) {
  Trace trace;
  trace.Record({.name = "loop C:\\\"a\"\xff.py:1", .track = "cpu:0"});
  EXPECT_THAT(trace.ToJson(), HasSubstr(R"("loop C:\\\"a\")"
                                        "\uFFFD.py:1\""));
}

}  // namespace
}  // namespace berth
