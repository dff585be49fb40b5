#include "runtime/polymorphic_executable.h"

#include <gtest/gtest.h>

#include <numeric>
#include <thread>

#include "api/devices.h"
#include "import/model.h"

namespace berth {
namespace {

// Adds the sum of a vector of any length to the numbers below `count`.
constexpr std::string_view kProgram = R"(
  func.func private @numbers(%count: tensor<i32>) -> tensor<?xi32> {
    %shape = stablehlo.reshape %count : (tensor<i32>) -> tensor<1xi32>
    %numbers = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
    return %numbers : tensor<?xi32>
  }
  func.func @main(%count: tensor<i32>, %start: tensor<i32>, %x: tensor<?xi32>) -> tensor<?xi32> {
    %numbers = call @numbers(%count) : (tensor<i32>) -> tensor<?xi32>
    %sum = stablehlo.reduce(%x init: %start) applies stablehlo.add across dimensions = [0]
      : (tensor<?xi32>, tensor<i32>) -> tensor<i32>
    %y = chlo.broadcast_add %numbers, %sum : (tensor<?xi32>, tensor<i32>) -> tensor<?xi32>
    return %y : tensor<?xi32>
  })";

class PolymorphicExecutableTest : public testing::Test {
 protected:
  Buffer Integers(Dims dims, int32_t value) const {
    const std::vector<int32_t> values(Product(dims), value);
    return CopyToDevice(device_, Type(ElementType::kI32, std::move(dims)), std::as_bytes(std::span(values)));
  }

  std::vector<Buffer> Arguments(int32_t count, int32_t start, int64_t length) const {
    return {Integers({}, count), Integers({}, start), Integers({length}, 1)};
  }

  Devices devices_ = OpenDevices();
  Device& device_ = FindDevice(devices_, "cpu:0");
  Module module_ = ReadModelText(kProgram, "program");
  PolymorphicExecutable executable_{module_, device_, {}, 2};
};

TEST_F(PolymorphicExecutableTest, CompilesAgainOnlyForWhatDecidesAShape) {
  const std::shared_ptr<const Executable> first = executable_.For(Arguments(3, 0, 5));
  EXPECT_EQ(executable_.For(Arguments(3, 99, 5)), first);
  EXPECT_NE(executable_.For(Arguments(4, 0, 5)), first);
  EXPECT_NE(executable_.For(Arguments(3, 0, 6)), first);
}

TEST_F(PolymorphicExecutableTest, DropsTheVersionThatWasUsedLongestAgo) {
  const std::weak_ptr<const Executable> first = executable_.For(Arguments(1, 0, 1));
  const std::weak_ptr<const Executable> second = executable_.For(Arguments(2, 0, 1));
  executable_.For(Arguments(1, 0, 1));
  executable_.For(Arguments(3, 0, 1));
  EXPECT_FALSE(first.expired());
  EXPECT_TRUE(second.expired());
}

TEST_F(PolymorphicExecutableTest, ServesThreadsThatEvictEachOthersVersions) {
  const auto run_many = [&](int32_t length) {
    for (int32_t round = 0; round < 30; ++round) {
      const int32_t count = 1 + round % 3;
      const Buffer result = executable_.Run(Arguments(count, round, length))[0];
      std::vector<int32_t> actual(result.type.element_count());
      CopyToHost(result, std::as_writable_bytes(std::span(actual)));
      std::vector<int32_t> expected(count);
      std::iota(expected.begin(), expected.end(), round + length);
      EXPECT_EQ(actual, expected);
    }
  };
  std::vector<std::jthread> threads;
  for (const int32_t length : {1, 1, 2, 7}) threads.emplace_back(run_many, length);
}

}  // namespace
}  // namespace berth
