#include "api/eager/op_cache.h"

#include <gtest/gtest.h>

#include "backends/cpu/cpu_device.h"

namespace berth {
namespace {

class OpCacheTest : public testing::Test {
 protected:
  std::shared_ptr<const Executable> Reverse(int64_t dimension, const Type& type) {
    const Buffer operand = {.type = type, .device = device_.get()};
    return cache_.Compiled(EagerOp("reverse", {{"dimensions", Dims{dimension}}}), {&operand, 1});
  }

  std::unique_ptr<Device> device_ = cpu::CreateDevice(0, 1);
  OpCache cache_{*device_, 4};
  Type type_ = Type(ElementType::kF32, {2, 3});
};

TEST_F(OpCacheTest, CompilesOnceForEachAttributeShapeAndType) {
  const std::shared_ptr<const Executable> first = Reverse(0, type_);
  EXPECT_NE(Reverse(1, type_), first);
  EXPECT_NE(Reverse(0, type_.WithDims({3, 2})), first);
  EXPECT_NE(Reverse(0, type_.WithElement(ElementType::kI32)), first);
  EXPECT_EQ(Reverse(0, type_), first);
}

TEST_F(OpCacheTest, DropsWhatWasUsedLongestAgo) {
  const std::weak_ptr<const Executable> kept = Reverse(0, type_);
  const std::weak_ptr<const Executable> dropped = Reverse(1, type_);
  for (const int64_t size : {1, 2, 3}) {
    Reverse(0, type_);
    Reverse(0, type_.WithDims({size}));
  }
  EXPECT_FALSE(kept.expired());
  EXPECT_TRUE(dropped.expired());
}

}  // namespace
}  // namespace berth
