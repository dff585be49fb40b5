// BERTH_CPU_DEVICES and finding a device by name are tested through the command, in tests/python.

#include "api/devices.h"

#include <gmock/gmock.h>

namespace berth {
namespace {

using testing::ElementsAre;

TEST(SplitCores, SharesOutEveryCore) {
  EXPECT_THAT(SplitCores(8, 1), ElementsAre(8));
  EXPECT_THAT(SplitCores(8, 3), ElementsAre(3, 3, 2));
}

TEST(SplitCores, GivesEachDeviceAThreadWhenCoresAreTooFew) { EXPECT_THAT(SplitCores(2, 4), ElementsAre(1, 1, 1, 1)); }

}  // namespace
}  // namespace berth
