#include "device/topology.h"

#include <gmock/gmock.h>

namespace berth {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

TEST(SplitCpus, NoSetStraddlesANumaNode) {
  EXPECT_THAT(SplitCpus(3, "numa:2 l3:1 core:4 pu:1"),
              ElementsAre(FieldsAre(ElementsAre(0, 1), ElementsAre(0, 1, 2, 3)),
                          FieldsAre(ElementsAre(2, 3), ElementsAre(0, 1, 2, 3)),
                          FieldsAre(ElementsAre(4, 5, 6, 7), ElementsAre(4, 5, 6, 7))));
}

TEST(SplitCpus, KeepsTheThreadsOfACoreTogether) {
  EXPECT_THAT(SplitCpus(2, "l3:1 core:2 pu:2(indexes=0,2,1,3)"),
              ElementsAre(FieldsAre(ElementsAre(0, 2), IsEmpty()), FieldsAre(ElementsAre(1, 3), IsEmpty())));
}

TEST(SplitCpus, GivesEachSetACpuWhenTheyAreTooFew) {
  for (const CoreSet& set : SplitCpus(5, "core:2 pu:1")) EXPECT_EQ(set.cpus.size(), 1);
}

}  // namespace
}  // namespace berth
