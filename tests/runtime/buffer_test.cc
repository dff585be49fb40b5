#include "runtime/buffer.h"

#include <gmock/gmock.h>

#include <array>
#include <memory>

#include "backends/cpu/cpu_device.h"
#include "tests/support/error_matchers.h"

namespace berth {
namespace {

// Aligned and padded, so that a CPU device can use the first elements in place.
struct alignas(64) HostArray {
  std::array<int32_t, 32> elements = {1, 2, 3, 4};

  std::span<const std::byte> first_three() const { return std::as_bytes(std::span(elements).first(3)); }
};

class BufferTest : public testing::Test {
 protected:
  static std::array<int32_t, 3> Read(const Buffer& buffer) {
    std::array<int32_t, 3> elements = {};
    CopyToHost(buffer, std::as_writable_bytes(std::span(elements)));
    return elements;
  }

  std::unique_ptr<Device> device_ = cpu::CreateDevice(0, 1);
  Type type_ = Type(ElementType::kI32, {3});
};

TEST_F(BufferTest, CopyIsIndependentOfItsSource) {
  HostArray array;
  const Buffer buffer = CopyToDevice(*device_, type_, array.first_three());
  array.elements.fill(0);
  EXPECT_THAT(Read(buffer), testing::ElementsAre(1, 2, 3));
}

TEST_F(BufferTest, SharingHoldsTheOwnerForAsLongAsItUsesTheBytes) {
  const auto array = std::make_shared<const HostArray>();
  {
    const Buffer buffer = ShareWithDevice(*device_, type_, array->first_three(), array);
    EXPECT_EQ(buffer.memory->address(), array->first_three().data());
    EXPECT_EQ(array.use_count(), 2);
  }
  EXPECT_EQ(array.use_count(), 1);
}

TEST_F(BufferTest, SharingCopiesWhatTheDeviceCannotUse) {
  const auto array = std::make_shared<const HostArray>();
  const std::span<const std::byte> misaligned = std::as_bytes(std::span(array->elements)).subspan(1, 12);
  const Buffer buffer = ShareWithDevice(*device_, type_, misaligned, array);
  EXPECT_EQ(array.use_count(), 1);
  EXPECT_THAT(Read(buffer), testing::ElementsAre(2 << 24, 3 << 24, 4 << 24));
}

TEST_F(BufferTest, SizeMustMatchTheType) {
  EXPECT_THAT([&] { CopyToDevice(*device_, type_.WithDims({4}), HostArray().first_three()); },
              Fails(ErrorCode::kInvalidArgument, "holds 16 bytes, got 12"));
}

TEST_F(BufferTest, ReadingReportsTheFailureOfItsProducer) {
  Buffer buffer = CopyToDevice(*device_, type_, HostArray().first_three());
  buffer.ready = Event::Pending();
  buffer.ready.Complete(DataLoss("the kernel failed"));
  EXPECT_THAT([&] { Read(buffer); }, Fails(ErrorCode::kDataLoss, "the kernel failed"));
}

}  // namespace
}  // namespace berth
