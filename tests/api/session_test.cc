// TensorFlow's models, written out here field by field so that no TensorFlow is needed. tests/tensorflow has real ones.
#include "api/session.h"

#include <random>
#include <thread>

#include "api/devices.h"
#include "base/protobuf.h"
#include "import/tensorflow/files/tensor_proto.h"
#include "tests/support/error_matchers.h"
#include "tests/support/scratch_folder.h"

namespace berth {
namespace {

using namespace protobuf;

const Type kScalar(ElementType::kI32, {});
constexpr int kInt32 = 3;

std::string Entry(int field, std::string_view key, std::string_view value) {
  return BytesField(field, BytesField(1, key) + BytesField(2, value));
}

std::string Node(std::string_view name, std::string_view op, const std::vector<std::string_view>& inputs = {},
                 const std::string& attributes = "") {
  std::string node = BytesField(1, name) + BytesField(2, op) + attributes;
  for (const std::string_view input : inputs) node += BytesField(3, input);
  return BytesField(1, node);
}

std::string Constant(std::string_view name, const Dims& dims, const std::vector<int32_t>& values) {
  const std::string_view content(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(int32_t));
  const std::string tensor = tensorflow::EncodeTensor(kScalar.WithDims(dims), content);
  return Node(name, "Const", {}, Entry(5, "value", BytesField(8, tensor)));
}

std::string Port(int field, std::string_view name) {
  return Entry(field, name, BytesField(1, name) + NumberField(2, kInt32));
}

// Adds the price at `index` to a total that starts at 100, and returns the total.
std::string TillModel(std::string_view adding_op = "AssignAddVariableOp") {
  const std::string graph =
      Node("index", "Placeholder") + Node("variable", "VarHandleOp") + Constant("start", {}, {100}) +
      Node("initialize", "AssignVariableOp", {"variable", "start"}) + Constant("prices", {3}, {1, 20, 300}) +
      Node("price", "Gather", {"prices", "index"}) + Node("add", adding_op, {"variable", "price"}) +
      Node("total", "ReadVariableOp", {"variable", "^add"});
  const std::string initializer = Entry(4, "saved_model_main_op", BytesField(1, BytesField(1, "initialize")));
  const std::string signature = Entry(5, "serving_default", Port(1, "index") + Port(2, "total"));
  return NumberField(1, 1) + BytesField(2, BytesField(2, graph) + initializer + signature);
}

class SessionTest : public testing::Test {
 protected:
  std::unique_ptr<Session> Load(std::string_view model) {
    folder_.Write("saved_model.pb", model);
    return std::make_unique<Session>(folder_.path(), *devices_.front());
  }

  static int32_t Call(Session& session, int32_t index) {
    const Buffer input = CopyToDevice(session.device(), kScalar, std::as_bytes(std::span(&index, 1)));
    int32_t total = 0;
    CopyToHost(session.Run(session.signature(), {&input, 1}).at(0), std::as_writable_bytes(std::span(&total, 1)));
    return total;
  }

  Devices devices_ = OpenDevices();
  ScratchFolder folder_;
};

TEST_F(SessionTest, VariablesKeepWhatCallsThatSucceedLeave) {
  const auto session = Load(TillModel());
  EXPECT_EQ(Call(*session, 1), 120);
  EXPECT_THAT([&] { Call(*session, 3); },
              Fails(ErrorCode::kInvalidArgument, "price (Gather): an index is not in [0, 3)"));
  EXPECT_EQ(Call(*session, 0), 121);
}

TEST_F(SessionTest, CallsThatChangeVariablesTakeTurns) {
  const auto session = Load(TillModel());
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int call = 0; call < 500; ++call) Call(*session, 0);
    });
  }
  threads.clear();
  EXPECT_EQ(Call(*session, 0), 2101);
}

TEST_F(SessionTest, AnUnknownOpIsRefusedAtLoad) {
  EXPECT_THAT([&] { Load(TillModel("Levitate")); }, Fails(ErrorCode::kUnimplemented, "Levitate"));
}

TEST_F(SessionTest, DamageGivesAResultOrAnError) {
  std::mt19937 generator(1);
  int refusals = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::string model = TillModel();
    model[generator() % model.size()] = static_cast<char>(generator());
    try {
      Call(*Load(model), 2);
    } catch (const Error& error) {
      EXPECT_NE(error.code(), ErrorCode::kInternal) << error.what();
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 250);
}

}  // namespace
}  // namespace berth
