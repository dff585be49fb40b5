// Models, single ops and kernels. tests/python compares the result of each op with XLA's.

#include <csignal>
#include <fstream>
#include <thread>

#include "tests/api/c/support.h"

namespace berth {
namespace {

using testing::ElementsAre;
using Tensors = std::vector<Tensor>;

class ModelTest : public ApiTest {
 protected:
  Model Load(std::string_view text) const {
    const std::string path = testing::TempDir() + "berth_model_" + std::to_string(getpid());
    std::ofstream(path) << text;
    Model model(cpu_, path);
    std::filesystem::remove(path);
    return model;
  }

  const Model squares_ = Load(R"(
    func.func @main(%x: tensor<?xf32> {jax.buffer_donor = true} loc("x")) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
      %square = stablehlo.multiply %x, %x : tensor<?xf32>
      return %square, %square, %x : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
    })");
  const Model counts_down_ = Load(R"(
    func.func @main(%start: tensor<1xf32>) -> tensor<1xf32> {
      %one = stablehlo.constant dense<1.0> : tensor<1xf32>
      %end = stablehlo.while(%x = %start) : tensor<1xf32>
      cond {
        %goes_on = stablehlo.compare GT, %x, %one : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xi1>
        %scalar = stablehlo.reshape %goes_on : (tensor<1xi1>) -> tensor<i1>
        stablehlo.return %scalar : tensor<i1>
      } do {
        %next = stablehlo.subtract %x, %one : tensor<1xf32>
        stablehlo.return %next : tensor<1xf32>
      }
      return %end : tensor<1xf32>
    })");
};

TEST_F(ModelTest, DescribesItsSignature) {
  ASSERT_EQ(squares_.signatures().size(), 1);
  const Signature signature = squares_.signature("main");
  EXPECT_EQ(signature.outputs().size(), 3);
  const TensorSpec input = signature.inputs().at(0);
  EXPECT_EQ(input.name, "x");
  EXPECT_EQ(input.dtype, BERTH_FLOAT32);
  EXPECT_THAT(input.shape.value(), ElementsAre(-1));
  EXPECT_THAT([&] { squares_.signature("train"); }, Reports(BERTH_NOT_FOUND, "Choose from main"));
}

TEST_F(ModelTest, LeavesItsInputAloneAndReturnsIndependentOutputs) {
  for (const Device& device : {cpu_, other_cpu_}) {
    const Tensor x = Floats({2, 3}).CopyTo(device);
    const Tensors outputs = squares_.Run({x});
    outputs[1].elements<float>()[0] = outputs[2].elements<float>()[0] = 0;
    EXPECT_EQ(outputs[0].device(), cpu_);
    EXPECT_THAT(outputs[0].ToVector<float>(), ElementsAre(4, 9));
    EXPECT_THAT(x.ToVector<float>(), ElementsAre(2, 3));
  }
}

TEST_F(ModelTest, RefusesWrongCalls) {
  EXPECT_THAT([&] { Model(cpu_, "/no/such/model"); }, Reports(BERTH_NOT_FOUND, "/no/such/model"));
  EXPECT_THAT([&] { squares_.Run({}); }, Reports(BERTH_INVALID_ARGUMENT, "got 0"));
  EXPECT_THAT([&] { squares_.Run({Tensor::Zeros(cpu_, BERTH_INT32, {1})}); },
              Reports(BERTH_INVALID_ARGUMENT, "expected tensor<?xf32>, got tensor<1xi32>"));
  EXPECT_THAT([&] { Check(berth_signature_run(squares_.signature().get(), nullptr, 0, nullptr, 0, nullptr)); },
              Reports(BERTH_INVALID_ARGUMENT, "has 3 outputs"));
}

TEST_F(ModelTest, ServesManyThreadsAsDoesAnOp) {
  const Op add(cpu_, "add");
  const auto call_often = [&](float value) {
    for (int64_t round = 0; round < 50; ++round) {
      const std::vector<float> values(1 + round % 5 * 10'000, value);
      const Tensor square = squares_.Run({Tensor::Wrap(cpu_, {std::ssize(values)}, values)})[0];
      EXPECT_TRUE(add(square, square).ToVector<float>() == std::vector(values.size(), 2 * value * value));
    }
  };
  std::vector<std::jthread> threads;
  for (int i = 0; i < 8; ++i) threads.emplace_back(call_often, i);
}

// Taking one from a float this large changes nothing.
constexpr float kNeverEnds = 1e30F;

TEST_F(ModelTest, CancellingStopsThoseCallsAlone) {
  const Cancellation cancellation;
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    cancellation.Cancel();
  });
  EXPECT_THAT([&] { counts_down_.Run({Floats({kNeverEnds})}, cancellation); }, Reports(BERTH_CANCELLED, "cancelled"));
  EXPECT_THAT([&] { Op(cpu_, "abs").Run({Floats({1})}, 1, cancellation); }, Reports(BERTH_CANCELLED, "cancelled"));
  EXPECT_THAT(counts_down_.Run({Floats({5})})[0].ToVector<float>(), ElementsAre(1));
}

TEST(Interrupt, CancelsAndThenReachesTheProgramsHandler) {
  static volatile std::sig_atomic_t is_handled = 0;
  void (*const handler)(int) = [](int /*signal*/) { is_handled = 1; };
  const auto original = std::signal(SIGINT, handler);
  {
    const Cancellation cancellation;
    berth_cancel_on_interrupt(cancellation.get());
    std::raise(SIGINT);
    EXPECT_TRUE(cancellation.is_cancelled());
    EXPECT_EQ(is_handled, 1);
  }
  EXPECT_EQ(std::signal(SIGINT, original), handler);
}

using OpTest = ApiTest;

TEST_F(OpTest, TakesEveryKindOfAttribute) {
  const Tensor iota = Op(cpu_, "iota", {{"shape", {2, 3}}, {"dtype", BERTH_FLOAT32}, {"iota_dimension", 1}})();
  const Tensor sorted = Op(cpu_, "sort", {{"descending", true}})(iota);
  const Op sum(cpu_, "reduce", {{"dimensions", {0}}, {"combiner", "add"}});
  const Tensor totals = sum(sorted, Tensor::Zeros(cpu_, BERTH_FLOAT32, {}));
  const Op normalise(cpu_, "batch_norm_inference", {{"epsilon", 4.0}, {"feature_index", 0}});
  const Tensor zeros = Floats({0, 0, 0});
  EXPECT_THAT(normalise(totals, Floats({1, 1, 1}), zeros, zeros, zeros).ToVector<float>(), ElementsAre(2, 1, 0));
}

TEST_F(OpTest, KernelReplacesTheGeneratedOneOnItsDeviceUntilItIsDestroyed) {
  const Op negate(cpu_, "negate");
  const Tensor x = Floats({1});
  EXPECT_THAT(negate(x).ToVector<float>(), ElementsAre(-1));
  const auto captured = std::make_shared<float>(42);
  {
    const Kernel kernel(cpu_, "negate", [this, captured](const KernelCall& call) {
      return call.inputs[0].dtype() == BERTH_FLOAT32 ? Tensors{Floats({*captured})} : Tensors{};
    });
    EXPECT_THAT(negate(x).ToVector<float>(), ElementsAre(42));
    EXPECT_THAT(negate(Tensor::Create(cpu_, {1}, {1})).ToVector<int32_t>(), ElementsAre(-1));
    EXPECT_THAT(Op(other_cpu_, "negate")(x).ToVector<float>(), ElementsAre(-1));
  }
  EXPECT_THAT(negate(x).ToVector<float>(), ElementsAre(-1));
  EXPECT_EQ(captured.use_count(), 1);
}

TEST_F(OpTest, KernelThatRunsItsOwnOpReachesTheOneBefore) {
  const Op add(cpu_, "add");
  const auto add_twice = [&](const KernelCall& call) {
    return Tensors{add(add(call.inputs[0], call.inputs[1]), call.inputs[1])};
  };
  const Kernel older(cpu_, "add", add_twice);
  const Kernel newer(cpu_, "add", add_twice);
  EXPECT_THAT(add(Floats({1}), Floats({10})).ToVector<float>(), ElementsAre(41));
}

TEST_F(OpTest, KernelMayDefineANewOp) {
  EXPECT_THAT([&] { Op(cpu_, "length"); }, Reports(BERTH_NOT_FOUND, "no op named 'length'"));
  std::optional<Kernel> kernel = Kernel(cpu_, "length", [](const KernelCall& call) {
    return Tensors{Tensor::Create(call.device, {}, {std::string_view(call.attributes[0].string).size()})};
  });
  const Op length(cpu_, "length", {{"text", std::string(100, 'x')}});
  EXPECT_THAT(length().ToVector<uint64_t>(), ElementsAre(100));
  kernel.reset();
  EXPECT_THAT(length, Reports(BERTH_UNIMPLEMENTED, "no kernel for length"));
}

TEST_F(OpTest, FaultsOfAKernelReachTheCaller) {
  const auto with_kernel = [&](const Kernel::Function& function) {
    return [=, this] {
      const Kernel kernel(cpu_, "abs", function);
      Op(cpu_, "abs")(Floats({1}));
    };
  };
  EXPECT_THAT(with_kernel([](const KernelCall&) -> Tensors { throw std::runtime_error("it broke"); }),
              Reports(BERTH_INTERNAL, "abs: it broke"));
  EXPECT_THAT(with_kernel([&](const KernelCall&) {
                return Tensors{Floats({1, 2})};
              }),
              Reports(BERTH_FAILED_PRECONDITION, "must be tensor<1xf32>, got tensor<2xf32>"));
  EXPECT_THAT(with_kernel([&](const KernelCall&) { return Tensors{Floats({1}).CopyTo(other_cpu_)}; }),
              Reports(BERTH_FAILED_PRECONDITION, "on another device"));
}

}  // namespace
}  // namespace berth
