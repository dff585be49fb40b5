#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "ir/printer.h"
#include "tests/import/support.h"

namespace berth {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Module Read(std::string_view text) { return ReadModelText(text, "test.mlir"); }

const Op& FirstOp(const Module& module, std::string_view function, OpKind kind) {
  const std::vector<Op*>& ops = module.function(function).body.ops;
  const auto op = std::ranges::find(ops, kind, &Op::kind);
  BERTH_CHECK(op != ops.end());
  return **op;
}

Literal Constant(std::string_view value) {
  return Read(MainWith("", fmt::format("%0 = stablehlo.constant {}", value)))
      .entry()
      .body.ops[0]
      ->attributes.Tensor("value");
}

TEST(TextTest, ReadsEveryOpOfTheTable) {
  // JAX's StableHLO is too old for this one, so it cannot be in the file that tests/python serializes.
  const std::string newest = R"(
    func.func private @newest(%a: tensor<2xf32>) {
      %0 = "stablehlo.collective_reduce"(%a) ({
      ^bb0(%x: tensor<f32>, %y: tensor<f32>):
        stablehlo.return %x : tensor<f32>
      }) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<2xf32>) -> tensor<2xf32>
      return
    })";
  std::set<std::string_view> missing = {
#define BERTH_OP(enumerator, name, ...) name,
#include "ir/ops.def"
#undef BERTH_OP
  };
  std::erase_if(missing, [](std::string_view name) { return name.starts_with("berth."); });
  const Module module = Read(EveryOpText() + newest);
  for (const auto& [name, function] : module.functions) {
    for (const Op* op : function.body.ops) missing.erase(op->name());
  }
  EXPECT_THAT(missing, testing::IsEmpty());
}

TEST(TextTest, ReadsBackWhatThePrinterWrites) {
  const std::string printed = ToString(Read(EveryOpText()), PrintLocations::kYes);
  EXPECT_EQ(ToString(ReadModelText(printed, "printed.mlir"), PrintLocations::kYes), printed);
}

TEST(TextTest, FlattensAttributesAndFillsInDefaults) {
  const Module module = Read(EveryOpText());
  const Attributes convolution = {
      {"batch_group_count", 1},
      {"feature_group_count", 2},
      {"input_batch_dimension", 0},
      {"input_feature_dimension", 2},
      {"input_spatial_dimensions", Dims{1}},
      {"kernel_input_feature_dimension", 1},
      {"kernel_output_feature_dimension", 0},
      {"kernel_spatial_dimensions", Dims{2}},
      {"lhs_dilation", Dims{1}},
      {"output_batch_dimension", 1},
      {"output_feature_dimension", 0},
      {"output_spatial_dimensions", Dims{2}},
      {"padding", Dims{1, 2}},
      {"rhs_dilation", Dims{2}},
      {"window_reversal", Dims{1}},
      {"window_strides", Dims{2}},
  };
  EXPECT_EQ(AttributeToString(FirstOp(module, "arithmetic", OpKind::kConvolution).attributes),
            AttributeToString(convolution));
  EXPECT_THAT(FirstOp(module, "arithmetic", OpKind::kSelectAndScatter).attributes.Ints("padding"),
              ElementsAre(0, 0, 0, 0));
  EXPECT_EQ(FirstOp(module, "movement", OpKind::kSort).attributes.Int("dimension"), 1);
  EXPECT_EQ(FirstOp(module, "communication", OpKind::kRecv).attributes.Int("channel_type"), 3);
  EXPECT_TRUE(FirstOp(module, "arithmetic", OpKind::kDot).attributes.entries().empty());
}

TEST(TextTest, KeepsTheTypesOfNumbersInACustomCallsConfiguration) {
  const Module module = Read(EveryOpText());
  const Attributes& config = FirstOp(module, "control", OpKind::kCustomCall).attributes.Dictionary("backend_config");
  EXPECT_EQ(config.Int("count"), 3);
  EXPECT_EQ(config.Tensor("uplo"), Literal({}, Scalar::FromInt(ElementType::kU8, 76)));
}

TEST(TextTest, ReadsShardings) {
  const Module module = Read(EveryOpText());
  EXPECT_EQ(AttributeToString(module.meshes.Dictionary("line")),
            R"({axis_names = ["z"], axis_sizes = array<i64: 4>, device_ids = array<i64: 3, 2, 1, 0>})");
  EXPECT_EQ(
      AttributeToString(module.function("sharded").argument_attributes[0].Dictionary("sdy.sharding")),
      R"({dimensions = [{axes = [{name = "x"}], is_closed = false, priority = 1}, {axes = [], is_closed = true}], )"
      R"(mesh = "mesh", replicated = [{name = "y"}], unreduced = []})");
}

TEST(TextTest, TakesTheInnermostFrameAndOtherwiseTheLineOfTheText) {
  const Module module = Read(EveryOpText());
  const Location& sum = FirstOp(module, "main", OpKind::kAdd).location;
  EXPECT_EQ(ToString(sum), "model.py:12");
  EXPECT_EQ(sum->scope, "jit(f)/add");
  EXPECT_EQ(ToString(FirstOp(module, "main", OpKind::kAbs).location), "test.mlir:8");
  EXPECT_THAT(module.entry().argument_names, ElementsAre("weights['a']", ""));
}

TEST(TextTest, ReadsTheGenericFormAndMhloAsThePrettyForm) {
  const Module pretty = Read(R"(
    module @m {
      func.func @main(%a: tensor<2x3xf32> {a.b}) -> tensor<3x2xi1> {
        %0 = stablehlo.transpose %a, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
        %1 = stablehlo.compare NE, %0, %0 : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xi1>
        return %1 : tensor<3x2xi1>
      }
    })");
  const Module generic = Read(R"(
    !flags = tensor<3x2xi1>
    #swap = dense<[1, 0]> : tensor<2xi64>
    "builtin.module"() <{sym_name = "m"}> ({
      "func.func"() <{arg_attrs = [{a.b}], function_type = (tensor<2x3xf32>) -> !flags, sym_name = "main"}> ({
      ^bb0(%a: tensor<2x3xf32>):
        %0 = "mhlo.transpose"(%a) {permutation = #swap} : (tensor<2x3xf32>) -> tensor<3x2xf32>
        %1 = mhlo.copy %0 : tensor<3x2xf32>
        %2 = "mhlo.compare"(%0, %1) <{comparison_direction = #mhlo<comparison_direction NE>}>
            : (tensor<3x2xf32>, tensor<3x2xf32>) -> !flags
        "func.return"(%2) : (!flags) -> ()
      }) : () -> ()
    }) : () -> ())");
  EXPECT_EQ(ToString(generic), ToString(pretty));
}

TEST(TextTest, ReadsEverySpellingOfAConstant) {
  const Literal expected = Literal::FromInts(ElementType::kF32, {2}, Dims{1, -2});
  EXPECT_EQ(Constant("dense<[1.0, -2.000000e+00]> : tensor<2xf32>"), expected);
  EXPECT_EQ(Constant("dense<[0x3F800000, 0xC0000000]> : tensor<2xf32>"), expected);
  EXPECT_EQ(Constant(R"(dense<"0x0000803F000000c0"> : tensor<2xf32>)"), expected);
  EXPECT_THAT(Constant(R"(dense<"0x0501"> : tensor<9xi1>)").ToInts(), ElementsAre(1, 0, 1, 0, 0, 0, 0, 0, 1));
  EXPECT_THAT(Constant(R"(dense<"0xFF07"> : tensor<2xi4>)").bytes(), ElementsAre(std::byte{15}, std::byte{7}));
  EXPECT_TRUE(Constant("dense<7> : tensor<1000000x1000000xindex>").is_splat());

  const Module module = Read(MainWith("", "%0 = stablehlo.constant dense_resource<w> : tensor<2xf32>") +
                             R"({-# dialect_resources: {builtin: {w: "0x040000000000803F000000C0"}} #-})");
  EXPECT_EQ(module.entry().body.ops[0]->attributes.Tensor("value"), expected);
}

TEST(TextTest, KeepsOtherDialectsOpsAsForeign) {
  const Module module = Read(MainWith("%a: tensor<4xf32>", R"(
    %v, %i = chlo.top_k(%a, k = 2) : tensor<4xf32> -> (tensor<2xf32>, tensor<2xi32>)
    check.expect_almost_eq_const %v, dense<1.0> : tensor<2xf32>, tolerance = 0.5
    check.expect_eq %v, %v : tensor<2xf32>
    %c = arith.constant 0 : index
    %shape = shape.shape_of %a : tensor<4xf32> -> tensor<1xindex>
    %n = tensor.extract %shape[%c] : tensor<1xindex>
    %m = arith.index_cast %n : index to i32)"));
  EXPECT_THAT(
      ToString(module),
      AllOf(
          HasSubstr(R"(%1, %2 = "chlo.top_k"(%0) {k = 2} : (tensor<4xf32>) -> (tensor<2xf32>, tensor<2xi32>))"),
          HasSubstr(R"("check.expect_almost_eq_const"(%1) {tolerance = 0.5 : f64, value = dense<1> : tensor<2xf32>})"),
          HasSubstr(R"("check.expect_eq"(%1, %1) : (tensor<2xf32>, tensor<2xf32>) -> ())"),
          HasSubstr(R"("tensor.extract"(%4, %3) : (tensor<1xi64>, tensor<i64>) -> tensor<i64>)"),
          HasSubstr(R"("arith.index_cast"(%5) : (tensor<i64>) -> tensor<i32>)")));
  EXPECT_EQ(module.entry().body.ops[0]->kind, OpKind::kForeign);
}

TEST(TextTest, TrimsADynamicConvolutionsListOnlyIfItsEntriesAreEqual) {
  const auto with_strides = [](std::string_view strides) {
    std::string text = EveryOpText();
    const std::string_view place = "(%image, %kernel, %padding) <{";
    return text.insert(text.find(place) + place.size(), fmt::format("window_strides = array<i64: {}>, ", strides));
  };
  const Module module = Read(with_strides("2, 2"));
  EXPECT_THAT(FirstOp(module, "unknown_sizes", OpKind::kDynamicConv).attributes.Ints("window_strides"), ElementsAre(2));
  EXPECT_THAT(ErrorOf(with_strides("2, 3")), HasSubstr("window_strides must have 1 entries"));
}

TEST(TextTest, AcceptsAByteOrderMarkAndWindowsLineEnds) {
  const Module module = Read("\xEF\xBB\xBF// A comment.\r\nfunc.func @f() {\r\n  return\r\n}\r\n");
  EXPECT_EQ(module.entry().name, "f");
}

TEST(TextTest, SplitsAFileAndKeepsItsLineNumbers) {
  const std::vector<TextPart> parts = SplitModelText("one\n// -----\r\ntwo\n// ------ not this\n  // -----\nwrong");
  ASSERT_EQ(parts.size(), 3);
  EXPECT_EQ(parts[0].text, "one\n");
  EXPECT_EQ(parts[1].text, "two\n// ------ not this\n");
  EXPECT_THAT([&] { ReadModelText(parts[2].text, "f", parts[2].first_line); },
              testing::ThrowsMessage<Error>(StartsWith("f:6:1: ")));
}

TEST(TextTest, SaysWhereAndWhatIsWrong) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"%0 = stablehlo.abs %b : tensor<2xf32>", "test.mlir:2:20: %b is not defined"},
      {"%0 = stablehlo.abs %a#1 : tensor<2xf32>", "it has no #1"},
      {"%a = stablehlo.abs %a : tensor<2xf32>", "2:1: %a is defined twice"},
      {"%0:2 = stablehlo.abs %a : tensor<2xf32>", "do not match the op's 1 results"},
      {"%0 = stablehlo.abs %a : (tensor<3xf32>) -> tensor<3xf32>", "was defined as tensor<2xf32>"},
      {"%0 = stablehlo.abs %a : tensor<*xf32>", "has no rank"},
      {"%0 = stablehlo.abs %a : tensor<2xf31>", "expected a type, got 'f31>'"},
      {"%0 = stablehlo.absolute %a : tensor<2xf32>", "2:6: Berth does not know the op 'stablehlo.absolute'"},
      {R"(%0 = "tf.Abs"(%a) : (tensor<2xf32>) -> tensor<2xf32>)", "experimental_get_compiler_ir"},
      {R"(%0 = "berth.erf"(%a) : (tensor<2xf32>) -> tensor<2xf32>)", "of the dialect 'berth'"},
      {"%0 = stablehlo.iota : tensor<2xf32>", "stablehlo.iota: the attribute 'iota_dimension' is missing"},
      {"%0 = stablehlo.iota dim = [0] : tensor<2xf32>", "must be an integer"},
      {"%0 = stablehlo.constant dense<[1, 2]> : tensor<3xi8>", "has 2 entries along dimension 0"},
      {"%0 = stablehlo.constant dense<256> : tensor<i8>", "256 is not a value of type i8"},
      {"%0 = stablehlo.constant dense<-1> : tensor<ui8>", "-1 is not a value of type ui8"},
      {"%0 = stablehlo.constant dense<\"0x000\"> : tensor<i8>", "two hex digits"},
      {"%0 = stablehlo.constant dense_resource<__elided__> : tensor<2xi8>", "large constants"},
      {"return %a : tensor<2xf32> } func.func @other() {", "the results of @main are declared as tuple<>"},
      {"return } func.func @main() {", "two functions named @main"},
  };
  for (const auto& [op, expected] : cases) EXPECT_THAT(ErrorOf(MainWith("%a: tensor<2xf32>", op)), HasSubstr(expected));
  EXPECT_THAT(ErrorOf("\x93NUMPY"), AllOf(HasSubstr("the byte 0x93"), HasSubstr("jax.export files")));
}

}  // namespace
}  // namespace berth
