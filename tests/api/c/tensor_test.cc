// Contexts, tensors and DLPack. tests/python exchanges arrays with the real libraries.

#include <dlpack/dlpack.h>

#include <array>

#include "tests/api/c/support.h"

namespace berth {
namespace {

using testing::ElementsAre;
using TensorTest = ApiTest;

TEST_F(TensorTest, DevicesAreListedAndFoundByAnyOfTheirNames) {
  EXPECT_THAT(context_.devices(), ElementsAre(cpu_, other_cpu_));
  EXPECT_EQ(other_cpu_.name(), "cpu:1");
  EXPECT_EQ(other_cpu_.type(), "cpu");
  EXPECT_EQ(other_cpu_.id(), 1);
  EXPECT_EQ(context_.device("/job:localhost/replica:0/task:0/device:CPU:1"), other_cpu_);
  EXPECT_THAT([&] { context_.device("gpu:0"); }, Reports(BERTH_NOT_FOUND, "cpu:1"));
}

TEST_F(TensorTest, ThreadCountIsTheCallers) {
  EXPECT_EQ(Context({.thread_count = 3, .cpu_device_count = 1}).device().description(), "3 threads");
  EXPECT_THAT([] { Context({.thread_count = -1}); }, Reports(BERTH_INVALID_ARGUMENT, "number of threads"));
}

TEST_F(TensorTest, OptionsBeyondTheCallersStructAreLeftAtTheirDefaults) {
  berth_context_options options = {offsetof(berth_context_options, cpu_device_count), 1, -7};
  berth_context* context = nullptr;
  Check(berth_context_create(&options, &context));
  berth_context_destroy(context);
  options.struct_size = 0;
  EXPECT_THAT([&] { Check(berth_context_create(&options, &context)); }, Reports(BERTH_INVALID_ARGUMENT, "struct_size"));
}

TEST_F(TensorTest, CopiesReachEveryDeviceAndHaveTheirOwnMemory) {
  const Tensor source = Floats({1, 2, 3});
  for (const Device& device : {cpu_, other_cpu_, Context().device()}) {
    const Tensor copy = source.CopyTo(device);
    EXPECT_EQ(copy.device(), device);
    EXPECT_NE(copy.data(), source.data());
    EXPECT_THAT(copy.ToVector<float>(), ElementsAre(1, 2, 3));
  }
}

TEST_F(TensorTest, ScalarsEmptyTensorsAndZeros) {
  EXPECT_THAT(Tensor::Create(cpu_, {}, {true}).ToVector<bool>(), ElementsAre(true));
  EXPECT_THAT(Tensor::Create(cpu_, {0, 3}, std::vector<double>()).shape(), ElementsAre(0, 3));
  EXPECT_THAT(Tensor::Zeros(cpu_, BERTH_INT16, {2}).ToVector<int16_t>(), ElementsAre(0, 0));
}

TEST_F(TensorTest, WrappedMemoryIsSharedAndReleasedOnceAfterItsLastUser) {
  std::array<float, 3> values = {1, 2, 3};
  int releases = 0;
  std::optional<Tensor> wrapped = Tensor::Wrap(cpu_, {3}, values, [&] { ++releases; });
  EXPECT_EQ(wrapped->data(), values.data());
  const Op negate(cpu_, "negate");
  EXPECT_THAT(negate(*wrapped).ToVector<float>(), ElementsAre(-1, -2, -3));
  values[0] = 9;
  EXPECT_THAT(negate(*wrapped).ToVector<float>(), ElementsAre(-9, -2, -3));

  DLManagedTensor* exported = wrapped->ToUnversionedDlpack();
  wrapped.reset();
  EXPECT_EQ(releases, 0);
  exported->deleter(exported);
  EXPECT_EQ(releases, 1);
}

TEST_F(TensorTest, BadDescriptionsAreRefusedAndReleaseNothing) {
  std::array<float, 3> values = {};
  const auto wrap = [&](berth_dtype dtype, const std::vector<int64_t>& shape) {
    return [=, this, &values] { Tensor::Wrap(cpu_, dtype, shape, std::as_bytes(std::span(values)), [] { FAIL(); }); };
  };
  EXPECT_THAT(wrap(BERTH_FLOAT32, {4}), Reports(BERTH_INVALID_ARGUMENT, "takes 16 bytes, got 12"));
  EXPECT_THAT(wrap(BERTH_FLOAT32, {-1, 3}), Reports(BERTH_INVALID_ARGUMENT, "negative size"));
  EXPECT_THAT(wrap(BERTH_FLOAT32, {1LL << 40, 1LL << 40}), Reports(BERTH_RESOURCE_EXHAUSTED, "elements"));
  EXPECT_THAT(wrap(BERTH_FLOAT32, std::vector<int64_t>(65, 1)), Reports(BERTH_INVALID_ARGUMENT, "rank"));
  EXPECT_THAT(wrap(BERTH_NO_DTYPE, {3}), Reports(BERTH_INVALID_ARGUMENT, "not a berth_dtype"));
  EXPECT_THAT([&] { Floats({1}).ToVector<int32_t>(); }, Reports(BERTH_INVALID_ARGUMENT, "float32, not int32"));
  EXPECT_THAT([&] { Tensor::Zeros(cpu_, BERTH_FLOAT64, {1LL << 50}); }, Reports(BERTH_RESOURCE_EXHAUSTED, "allocate"));
}

TEST_F(TensorTest, NullHandlesGiveErrorsOrNothing) {
  EXPECT_EQ(berth_device_id(berth_tensor_device(nullptr)), -1);
  EXPECT_EQ(berth_tensor_rank(nullptr), -1);
  EXPECT_EQ(berth_context_device(nullptr, 0), nullptr);
  EXPECT_EQ(berth_error_code(nullptr), BERTH_OK);
  berth_tensor* tensor = nullptr;
  EXPECT_THAT([&] { Check(berth_tensor_copy(nullptr, cpu_.get(), &tensor)); },
              Reports(BERTH_INVALID_ARGUMENT, "'tensor' is null"));
  EXPECT_THAT([&] { Check(berth_tensor_create(cpu_.get(), BERTH_INT8, nullptr, 0, nullptr, 1, &tensor)); },
              Reports(BERTH_INVALID_ARGUMENT, "'data' is null"));
  EXPECT_THAT([&] { Check(berth_op_run(Op(cpu_, "negate").get(), &tensor, 1, &tensor, 1, nullptr)); },
              Reports(BERTH_INVALID_ARGUMENT, "'inputs[0]' is null"));
  EXPECT_EQ(tensor, nullptr);
}

TEST(Lifetime, HandlesOutliveTheirContext) {
  berth_context* context = nullptr;
  Check(berth_context_create(nullptr, &context));
  const float value = 3;
  berth_tensor* input = nullptr;
  Check(berth_tensor_create(berth_context_device(context, 0), BERTH_FLOAT32, nullptr, 0, &value, 4, &input));
  berth_context_destroy(context);

  berth_op* op = nullptr;
  Check(berth_op_create(berth_tensor_device(input), "negate", nullptr, 0, &op));
  berth_tensor* output = nullptr;
  Check(berth_op_run(op, &input, 1, &output, 1, nullptr));
  berth_op_destroy(op);
  berth_tensor_destroy(input);
  DLManagedTensor* exported = Tensor::Adopt(output).ToUnversionedDlpack();
  EXPECT_EQ(*static_cast<float*>(exported->dl_tensor.data), -3);
  exported->deleter(exported);
}

class DlpackTest : public ApiTest {
 protected:
  Tensor Import() { return Tensor::FromDlpack(context_, &managed_); }

  int deletions_ = 0;
  std::array<int32_t, 7> values_ = {0, 1, 2, 3, 4, 5, 6};
  std::array<int64_t, 3> shape_ = {2, 1, 3};
  std::array<int64_t, 3> strides_ = {3, 99, 1};
  DLManagedTensor managed_ = {{values_.data(), {kDLCPU, 0}, 3, {kDLInt, 32, 1}, shape_.data(), strides_.data(), 4},
                              &deletions_,
                              [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
};

TEST_F(DlpackTest, RoundTripSharesTheMemoryAndDeletesOnce) {
  {
    const Tensor back = Tensor::FromDlpack(context_, Import().ToDlpack());
    EXPECT_EQ(back.data(), &values_[1]);
    EXPECT_THAT(back.shape(), ElementsAre(2, 1, 3));
    EXPECT_EQ(deletions_, 0);
  }
  EXPECT_EQ(deletions_, 1);
}

TEST_F(DlpackTest, RefusedArraysStayTheirProducers) {
  strides_ = {1, 1, 2};
  EXPECT_THAT([&] { Import(); }, Reports(BERTH_INVALID_ARGUMENT, "row-major"));
  managed_.dl_tensor.strides = nullptr;
  managed_.dl_tensor.device = {kDLVulkan, 0};
  EXPECT_THAT([&] { Import(); }, Reports(BERTH_NOT_FOUND, "which the context lacks"));
  shape_[0] = -2;
  EXPECT_THAT([&] { Import(); }, Reports(BERTH_INVALID_ARGUMENT, "negative size"));
  managed_.dl_tensor.dtype.lanes = 4;
  EXPECT_THAT([&] { Import(); }, Reports(BERTH_UNIMPLEMENTED, "4 lanes"));
  EXPECT_EQ(deletions_, 0);
}

TEST_F(DlpackTest, PackedTypesAreNotExported) {
  EXPECT_THAT([&] { std::ignore = Tensor::Zeros(cpu_, BERTH_INT4, {2}).ToDlpack(); },
              Reports(BERTH_UNIMPLEMENTED, "int4"));
}

}  // namespace
}  // namespace berth
