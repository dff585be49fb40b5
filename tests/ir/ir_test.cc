#include "ir/ir.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "ir/op_schema.h"
#include "ir/printer.h"

namespace berth {
namespace {

using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(TypeTest, IsSpelledAsStableHloSpellsIt) {
  const Type tuple = Type::Tuple({Type(kC64, {2, kUnknownDim}), Type::Token(), Type(kU4, {})});
  EXPECT_EQ(tuple.ToString(), "tuple<tensor<2x?xcomplex<f32>>, !stablehlo.token, tensor<ui4>>");
  EXPECT_FALSE(tuple.is_static());
}

TEST(TypeTest, CountsElementsAndBytes) {
  EXPECT_EQ(Type(kC128, {2, 3}).byte_size(), 96);
  EXPECT_EQ(Type(kI4, {5}).byte_size(), 5);
  EXPECT_EQ(Type::Token().byte_size(), 0);
  EXPECT_THAT(RowMajorStrides(Dims{2, 3, 4}), ElementsAre(12, 4, 1));
}

TEST(TypeTest, RefusesImpossibleShapes) {
  EXPECT_THROW(Type(kF32, {-2}), Error);
  EXPECT_THROW(Type(kF32, {int64_t{1} << 40, 0, int64_t{1} << 40}), Error);
}

TEST(TypeTest, QuantizationIsPartOfTheType) {
  const auto with_scale = [](double scale) {
    return Type::Quantized(kI8, {2}, {.scales = {scale}, .zero_points = {0}});
  };
  EXPECT_TRUE(with_scale(0.5) == with_scale(0.5));
  EXPECT_FALSE(with_scale(0.5) == with_scale(0.25));
  EXPECT_FALSE(with_scale(0.5) == Type(kI8, {2}));
  EXPECT_NE(with_scale(0.5).WithDims({3}).quantization(), nullptr);
}

TEST(LiteralTest, StoresEqualElementsOnce) {
  const Literal splat = Literal::FromInts(kI16, {3}, Dims{7, 7, 7});
  EXPECT_EQ(splat.bytes().size(), 2);
  EXPECT_TRUE(splat == Literal({3}, Scalar::FromInt(kI16, 7)));
  int16_t copy[4] = {};
  splat.CopyTo(reinterpret_cast<std::byte*>(copy));
  EXPECT_THAT(copy, ElementsAre(7, 7, 7, 0));
  EXPECT_FALSE(Literal::FromInts(kI16, {3}, Dims{7, 7, 8}).is_splat());
}

TEST(LiteralTest, ReadsItsBytesAsAnotherType) {
  EXPECT_THAT(Literal({2}, Scalar::FromInt(kU16, 0x0102)).WithType(Type(kU8, {2, 2})).ToInts(),
              ElementsAre(2, 1, 2, 1));
}

TEST(LiteralTest, RefusesBytesThatDoNotFit) {
  EXPECT_THROW(Literal(Type(kF32, {3}), std::vector<std::byte>(8)), Error);
  EXPECT_THROW(Literal(Type(kF32, {kUnknownDim}), std::vector<std::byte>(4)), Error);
}

TEST(AttributesTest, AreEqualWhateverTheOrderOfSetting) {
  Attributes attributes = {{"b", 1}, {"a", true}};
  attributes.Set("b", 2);
  EXPECT_TRUE((attributes == Attributes{{"a", true}, {"b", 2}}));
  EXPECT_THAT([&] { attributes.Int("a"); }, ThrowsMessage<Error>(HasSubstr("'a' must be an integer")));
  EXPECT_THAT([&] { attributes.Int("c"); }, ThrowsMessage<Error>(HasSubstr("'c' is missing")));
}

TEST(OpSchemaTest, ParsesKindsAndDefaults) {
  const std::span<const AttributeSpec> specs = AttributeSpecs(OpKind::kCompare);
  ASSERT_EQ(specs.size(), 2);
  EXPECT_EQ(specs[0].name, "compare_type");
  EXPECT_TRUE(specs[0].default_value == Attribute("NOTYPE"));
  EXPECT_EQ(specs[1].kind, AttributeKind::kString);
  EXPECT_FALSE(specs[1].default_value.has_value());
}

TEST(ModuleTest, TheEntryIsMainOrTheOnlyPublicFunction) {
  Module module;
  module.functions["helper"].is_public = false;
  EXPECT_THROW(module.entry(), Error);
  const Function* only = &module.functions["only"];
  EXPECT_EQ(&module.entry(), only);
  const Function* main = &module.functions["main"];
  EXPECT_EQ(&module.entry(), main);
}

TEST(PrinterTest, PrintsAFunctionThatAPassMade) {
  Function function;
  function.name = "f";
  const Type type(kF32, {2});
  Value* argument = function.AddArgument(function.body, type);
  const Location line = std::make_shared<SourceLine>(SourceLine{"a.py", 3, "scope"});
  Op* op =
      function.NewOp(OpKind::kForeign, {argument}, {&type, 1}, {{"op_name", "chlo.erf"}, {"a b", Dims{1, 2}}}, line);
  function.body.ops = {op};
  function.body.results = op->results;
  EXPECT_EQ(ToString(function, PrintLocations::kYes), R"(func.func public @f(%0: tensor<2xf32>) -> (tensor<2xf32>) {
  %1 = "chlo.erf"(%0) {"a b" = array<i64: 1, 2>} : (tensor<2xf32>) -> tensor<2xf32> loc("scope"("a.py":3:0))
  "func.return"(%1) : (tensor<2xf32>) -> ()
}
)");
}

}  // namespace
}  // namespace berth
