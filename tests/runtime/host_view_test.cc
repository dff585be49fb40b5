#include "runtime/host_view.h"

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <numeric>

#include "backends/cpu/cpu_device.h"
#include "import/model.h"
#include "runtime/polymorphic_executable.h"

namespace berth {
namespace {

constexpr std::string_view kDouble = R"(
  func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {
    %y = stablehlo.add %x, %x : tensor<?xi32>
    return %y : tensor<?xi32>
  })";

// Arrays lie just before a page that may not be read.
class HostViewTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(mprotect(pages_ + page_size_, page_size_, PROT_NONE), 0); }
  void TearDown() override { munmap(pages_, 2 * page_size_); }

  void ExpectRunSeesLatestValues(int64_t count, int64_t gap) const {
    const int64_t size = count * sizeof(int32_t);
    std::byte* const data = pages_ + page_size_ - gap - size;
    const Buffer view = ViewOnDevice(*device_, Type(ElementType::kI32, {count}), data, nullptr);
    EXPECT_EQ(view.memory->address(), data);

    std::vector<int32_t> values(count);
    std::iota(values.begin(), values.end(), gap);
    std::memcpy(data, values.data(), size);
    std::vector<int32_t> doubled(count);
    CopyToHost(executable_.Run({&view, 1})[0], std::as_writable_bytes(std::span(doubled)));
    for (int32_t& value : values) value *= 2;
    EXPECT_EQ(doubled, values) << count << " elements, " << gap << " bytes from the end";
  }

  const int64_t page_size_ = getpagesize();
  std::byte* const pages_ = static_cast<std::byte*>(
      mmap(nullptr, 2 * page_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::unique_ptr<Device> device_ = cpu::CreateDevice(0, 1);
  Module module_ = ReadModelText(kDouble, "double");
  PolymorphicExecutable executable_{module_, *device_};
};

TEST_F(HostViewTest, SharesMemoryAtAnyAddressAndNeverFaults) {
  for (const int64_t count : {1, 3, 16, 17, 100}) {
    for (int64_t gap = 0; gap <= 80; ++gap) ExpectRunSeesLatestValues(count, gap);
  }
}

}  // namespace
}  // namespace berth
