#include "device/device_name.h"

#include <gmock/gmock.h>

#include "tests/support/error_matchers.h"

namespace berth {
namespace {

TEST(DeviceName, PrintsAsItWasParsed) {
  for (const char* text : {"/job:worker_2/replica:1/task:30/device:GPU:4", "/job:a", "/task:0/device:CPU:*"}) {
    EXPECT_EQ(DeviceName::Parse(text).ToString(), text);
  }
}

TEST(DeviceName, HasShortForms) {
  for (const char* text : {"cpu:1", "CPU:1", "/cpu:1", "device:CPU:1", "/device:CPU:1", "/job:*/task:*/cpu:1"}) {
    EXPECT_EQ(DeviceName::Parse(text), (DeviceName{.type = "CPU", .index = 1})) << text;
  }
}

TEST(DeviceName, MatchesOnTheFieldsItHas) {
  const DeviceName device = DeviceName::Local("cpu", 1);
  for (const char* text : {"cpu", "cpu:*", "cpu:1", "/task:0", "/job:localhost/replica:0/task:0/device:CPU:1"}) {
    EXPECT_TRUE(DeviceName::Parse(text).Matches(device)) << text;
  }
  for (const char* text : {"cuda", "cpu:0", "/job:worker/cpu:1", "/replica:1/cpu:1", "/task:1/cpu:1"}) {
    EXPECT_FALSE(DeviceName::Parse(text).Matches(device)) << text;
  }
}

TEST(DeviceName, MergesUnlessFieldsConflict) {
  const DeviceName worker = DeviceName::Parse("/job:worker/cpu:*");
  EXPECT_EQ(worker.MergedWith(DeviceName::Parse("/task:2/cpu:1")).ToString(), "/job:worker/task:2/device:CPU:1");
  EXPECT_THAT([&] { worker.MergedWith(DeviceName::Parse("gpu:0")); },
              Fails(ErrorCode::kInvalidArgument, "no device can be both"));
}

TEST(DeviceName, RejectsMalformedNames) {
  for (const char* text : {"cpu:", "cpu:-1", "cpu:one", "cpu:0:0", "cpu:99999999999", ":0", "0", "/job",
                           "/job:", "/task:a", "/task:0:0", "/task:0/task:1", "/cpu:0/gpu:0", "cpu 0"}) {
    EXPECT_THAT([&] { DeviceName::Parse(text); }, Fails(ErrorCode::kInvalidArgument, "is not a device name")) << text;
  }
}

}  // namespace
}  // namespace berth
