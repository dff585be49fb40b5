// Each test counts what a group launches and moves, and compares its results with one device's.
#include "api/device_group.h"

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include <latch>

#include "import/model.h"
#include "runtime/host_functions.h"
#include "runtime/placement_summary.h"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::FloatNear;
using testing::Pointwise;

constexpr int64_t kMatrixBytes = 8 * 8 * 4;

// A device with memory of its own, to which everything has to be uploaded.
class Accelerator final : public Device {
 public:
  Accelerator(Device& engine, int ordinal) : engine_(engine), info_{.kind = "gpu", .ordinal = ordinal} {}

  const DeviceInfo& info() const override { return info_; }
  const Target& target() const override { return engine_.target(); }
  std::shared_ptr<Allocation> Allocate(int64_t size) override { return engine_.Allocate(size); }
  std::shared_ptr<Allocation> Borrow(std::span<const std::byte>, std::shared_ptr<const void>) override {
    return nullptr;
  }
  Event Upload(std::span<const std::byte> from, std::shared_ptr<Allocation> to) override {
    return engine_.Upload(from, to);
  }
  Event Download(std::shared_ptr<Allocation> from, std::span<std::byte> to, Event after) override {
    return engine_.Download(from, to, after);
  }
  std::unique_ptr<LoadedProgram> Load(std::shared_ptr<const Program> program) override { return engine_.Load(program); }

 private:
  Device& engine_;
  DeviceInfo info_;
};

// <M> is the shape of an 8x8 matrix, and ON(CPU:1)! pins an op.
Module Parse(const std::string& text) {
  return ReadModelText(
      absl::StrReplaceAll(text, {{"<M>", "<8x8xf32>"}, {"ON(", "{berth.device = \"/device:"}, {")!", "\"}"}}), "test");
}

std::vector<Buffer> ArgumentsFor(const Executable& executable) {
  std::vector<Buffer> arguments;
  for (const Type& type : executable.parameter_types()) {
    std::vector<float> values(type.element_count());
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>((i * 7 + arguments.size()) % 11) / 16;
    arguments.push_back(CopyToDevice(executable.device(), type, std::as_bytes(std::span(values))));
  }
  return arguments;
}

std::vector<float> ValuesOf(const Buffer& buffer) {
  std::vector<float> values(buffer.type.element_count());
  CopyToHost(buffer, std::as_writable_bytes(std::span(values)));
  return values;
}

class DeviceGroupTest : public testing::Test {
 protected:
  // Each run after the first gets the first result of the one before as its first argument.
  static std::vector<float> Iterate(const Module& module, Device& device, int runs) {
    const Executable executable(module, device);
    std::vector<Buffer> arguments = ArgumentsFor(executable);
    for (int run = 0; run < runs; ++run) arguments[0] = executable.Run(arguments)[0];
    return ValuesOf(arguments[0]);
  }

  // Launches, bytes between devices, bytes uploaded.
  RunCounts Count(const std::string& text, const GroupOptions& options, int runs = 1) {
    const Module module = Parse(text);
    DeviceGroup group(members_, options);
    const std::vector<float> actual = Iterate(module, group, runs);
    EXPECT_THAT(actual, Pointwise(FloatNear(1e-4), Iterate(module, *cpus_[0], runs)));
    return group.counts();
  }

  const Devices cpus_ = OpenDevices({.cpu_device_count = 2});
  Accelerator gpu0_{*cpus_[0], 0};
  Accelerator gpu1_{*cpus_[1], 1};
  std::vector<Device*> members_ = {cpus_[0].get(), cpus_[1].get(), &gpu0_, &gpu1_};
  const GroupOptions on_gpus_ = {.devices = {"gpu:0", "gpu:1"}};
};

TEST_F(DeviceGroupTest, LaunchesEachDeviceOnceAndSendsAValueOnce) {
  EXPECT_THAT(Count(R"(func.func @main(%x: tensor<M>) -> tensor<M> {
    %a = stablehlo.tanh %x ON(GPU:0)! : tensor<M>
    %b = stablehlo.sine %a ON(GPU:1)! : tensor<M>
    %c = stablehlo.multiply %a, %b ON(GPU:1)! : tensor<M>
    %unpinned = stablehlo.negate %c : tensor<M>
    %d = stablehlo.cosine %unpinned ON(GPU:0)! : tensor<M>
    return %d : tensor<M> })",
                    {}),
              FieldsAre(2, 2 * kMatrixBytes, kMatrixBytes));
}

TEST_F(DeviceGroupTest, AddsTermsUpWhereTheyLieAndUploadsASharedInputOnce) {
  // One matrix is the input on its way to the second device, and the other is that device's total.
  EXPECT_THAT(Count(R"(func.func @main(%x: tensor<M>) -> tensor<M> {
    %a = stablehlo.tanh %x ON(GPU:0)! : tensor<M>
    %b = stablehlo.sine %x ON(GPU:1)! : tensor<M>
    %c = stablehlo.cosine %x ON(GPU:0)! : tensor<M>
    %d = stablehlo.sqrt %x ON(GPU:1)! : tensor<M>
    %ab = stablehlo.add %a, %b ON(GPU:0)! : tensor<M>
    %abc = stablehlo.add %ab, %c ON(GPU:0)! : tensor<M>
    %sum = stablehlo.add %abc, %d ON(GPU:0)! : tensor<M>
    return %sum : tensor<M> })",
                    {}),
              FieldsAre(2, 2 * kMatrixBytes, kMatrixBytes));
}

TEST_F(DeviceGroupTest, RunsACallbackInALoopAndABranchOnTheHost) {
  static std::vector<int> seen;
  seen.clear();
  RegisterHostFunction("note", [](const HostCallSite&) {
    return [](std::span<std::byte* const> operands, std::span<std::byte* const>) {
      seen.push_back(*reinterpret_cast<int*>(operands[0]));
    };
  });
  const RunCounts counts = Count(R"(func.func @main(%x: tensor<M>) -> tensor<M> {
    %0 = func.call @loop(%x) ON(GPU:1)! : (tensor<M>) -> tensor<M>
    return %0 : tensor<M> }
  func.func private @loop(%x: tensor<M>) -> tensor<M> {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %end = stablehlo.constant dense<20> : tensor<i32>
    %late = stablehlo.constant dense<17> : tensor<i32>
    %r:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, tensor<M> cond {
      %more = stablehlo.compare LT, %i, %end : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %is_late = stablehlo.compare GT, %i, %late : (tensor<i32>, tensor<i32>) -> tensor<i1>
      "stablehlo.if"(%is_late) ({
        stablehlo.custom_call @note(%i) {has_side_effect = true} : (tensor<i32>) -> ()
        stablehlo.return
      }, { stablehlo.return }) : (tensor<i1>) -> ()
      %next = stablehlo.add %i, %one : tensor<i32>
      %z = stablehlo.sine %y : tensor<M>
      stablehlo.return %next, %z : tensor<i32>, tensor<M>
    }
    return %r#1 : tensor<M> })",
                                 {});
  EXPECT_THAT(seen, ElementsAre(18, 19, 18, 19));  // In the group, and then on one device.
  // The host gets the loop's condition, the counter and the branch's index, and never the matrix.
  EXPECT_THAT(counts, FieldsAre(2, 21 + 20 * 4 + 20 * 4, kMatrixBytes));
}

TEST_F(DeviceGroupTest, IndependentLaunchesRunAtOnce) {
  static std::optional<std::latch> both;
  both.emplace(2);
  RegisterHostFunction("meet", [](const HostCallSite&) {
    return [](std::span<std::byte* const> operands, std::span<std::byte* const> results) {
      both->arrive_and_wait();
      std::copy_n(operands[0], kMatrixBytes, results[0]);
    };
  });
  DeviceGroup group(members_);
  const Executable executable(Parse(R"(func.func @main(%x: tensor<M>, %y: tensor<M>) -> (tensor<M>, tensor<M>) {
    %a = stablehlo.custom_call @meet(%x) ON(CPU:0)! : (tensor<M>) -> tensor<M>
    %b = stablehlo.custom_call @meet(%y) ON(CPU:1)! : (tensor<M>) -> tensor<M>
    return %a, %b : tensor<M>, tensor<M> })"),
                              group);
  const std::vector<Buffer> arguments = ArgumentsFor(executable);
  EXPECT_EQ(ValuesOf(executable.Run(arguments)[1]), ValuesOf(arguments[1]));
}

TEST_F(DeviceGroupTest, UploadsOnlyThePartThatIsReadAndInItsOrder) {
  const std::string text = R"(func.func @main(%padded: tensor<100x8xf32>) -> tensor<8x3xf32> {
    %used = stablehlo.slice %padded [0:3, 0:8] : (tensor<100x8xf32>) -> tensor<3x8xf32>
    %turned = stablehlo.transpose %used, dims = [1, 0] : (tensor<3x8xf32>) -> tensor<8x3xf32>
    %y = stablehlo.tanh %turned : tensor<8x3xf32>
    return %y : tensor<8x3xf32> })";
  EXPECT_THAT(Count(text, on_gpus_), FieldsAre(1, 0, 3 * 8 * 4));
  DeviceGroup group(members_, on_gpus_);
  const ProgramSummary program = Executable(Parse(text), group).Summarize().placement->parts[0].program;
  ASSERT_EQ(program.steps.size(), 1);
  EXPECT_THAT(program.steps[0].detail, testing::StartsWith("24:"));  // One run of elements, so nothing is transposed.
}

TEST_F(DeviceGroupTest, EachReplicaKeepsItsOwnCopyOfAVariable) {
  constexpr int kSteps = 5;
  const RunCounts counts =
      Count(R"(func.func @main(%w: tensor<M> {berth.is_variable}, %x: tensor<16x8xf32>) -> tensor<M> {
    %h = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<16x8xf32>, tensor<M>) -> tensor<16x8xf32>
    %t = stablehlo.tanh %h : tensor<16x8xf32>
    %g = stablehlo.dot_general %x, %t, contracting_dims = [0] x [0] : (tensor<16x8xf32>, tensor<16x8xf32>) -> tensor<M>
    %k = stablehlo.dot_general %t, %x, contracting_dims = [0] x [0] : (tensor<16x8xf32>, tensor<16x8xf32>) -> tensor<M>
    %gradient = stablehlo.add %g, %k : tensor<M>
    %step = stablehlo.tanh %gradient : tensor<M>
    %next = stablehlo.subtract %w, %step : tensor<M>
    return %next : tensor<M> })",
            {.devices = on_gpus_.devices, .replicas = 2, .batch = {"arr_1"}}, kSteps);
  // The variable is uploaded once and copied once. After that only one gradient moves each way in each step, since
  // each replica adds its two terms first.
  EXPECT_THAT(counts, FieldsAre(2 * kSteps, kMatrixBytes + kSteps * 2 * kMatrixBytes, kMatrixBytes + 2 * kMatrixBytes));
}

TEST_F(DeviceGroupTest, AStencilMovesOnlyItsHalo) {
  const RunCounts counts = Count(R"(module attributes {mhlo.num_partitions = 2 : i32} {
  func.func @main(%x: tensor<M> {mhlo.sharding = "{devices=[2,1]1,0}"}) -> tensor<M> {
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %above = stablehlo.pad %x, %zero, low = [1, 0], high = [-1, 0], interior = [0, 0] : (tensor<M>, tensor<f32>) -> tensor<M>
    %y = stablehlo.add %x, %above : tensor<M>
    return %y : tensor<M> } })",
                                 on_gpus_);
  EXPECT_THAT(counts, FieldsAre(2, 8 * 4, kMatrixBytes));
}

}  // namespace
}  // namespace berth
