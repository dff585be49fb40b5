#include "base/cancellation.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <chrono>
#include <thread>

#include "backends/cpu/cpu_device.h"
#include "backends/cpu/task.h"
#include "import/model.h"
#include "runtime/executable.h"
#include "tests/support/error_matchers.h"

namespace berth {
namespace {

// Halves its argument for as long as the sum is not negative, which for zeros is for ever.
constexpr std::string_view kEndlessLoop = R"(
  func.func @main(%start: tensor<{0}xf32>) -> tensor<{0}xf32> {{
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %half = stablehlo.constant dense<0.5> : tensor<{0}xf32>
    %end = stablehlo.while(%x = %start) : tensor<{0}xf32>
    cond {{
      %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
        : (tensor<{0}xf32>, tensor<f32>) -> tensor<f32>
      %goes_on = stablehlo.compare GE, %sum, %zero : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %goes_on : tensor<i1>
    }} do {{
      %next = stablehlo.multiply %x, %half : tensor<{0}xf32>
      stablehlo.return %next : tensor<{0}xf32>
    }}
    return %end : tensor<{0}xf32>
  }})";

const auto kIsCancelled = Fails(ErrorCode::kFailedPrecondition, "the call was cancelled");

// The smallest loop becomes machine code, and the largest is shared between threads.
TEST(Cancellation, StopsAnEndlessLoopAndLeavesTheProgramUsable) {
  const std::unique_ptr<Device> device = cpu::CreateDevice(0, 2);
  for (const int64_t size : {2, 1000, 1'000'000}) {
    const Executable executable(ReadModelText(fmt::format(kEndlessLoop, size), "loop"), *device);
    const auto run_from = [&](float start) {
      const std::vector<float> values(size, start);
      const Buffer argument = CopyToDevice(*device, Type(ElementType::kF32, {size}), std::as_bytes(std::span(values)));
      return executable.Run({&argument, 1});
    };
    {
      Cancellation cancellation;
      const CancellationScope scope(&cancellation);
      const std::jthread canceller([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        cancellation.Cancel();
      });
      EXPECT_THAT([&] { run_from(0); }, kIsCancelled) << size;
    }
    EXPECT_EQ(*reinterpret_cast<float*>(run_from(-1)[0].memory->address()), -1);
  }
}

TEST(Cancellation, StopsALongStepPartWayEvenOnOneThread) {
  ThreadPool pool(1);
  Cancellation cancellation;
  const CancellationScope scope(&cancellation);
  int64_t done = 0;
  const auto work = [&](int64_t begin, int64_t end) {
    done += end - begin;
    cancellation.Cancel();
  };
  EXPECT_THAT([&] { cpu::ParallelRanges(pool, 1000, 100 * cpu::kMaxCyclesPerPiece, work); }, kIsCancelled);
  EXPECT_EQ(done, 10);
}

}  // namespace
}  // namespace berth
