// The verifier is tested through the text reader, by breaking one thing at a time in a valid module.
#include "ir/verifier.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/import/support.h"

namespace berth {
namespace {

using testing::AllOf;
using testing::HasSubstr;

struct Edit {
  std::string_view from;
  std::string_view to;
  std::string_view error;
};

// Each applies to every_op.mlir.
constexpr Edit kEdits[] = {
    {"add %f, %0", "add %f", "stablehlo.add: the number of operands must be 2, got 1"},
    {"add %f, %0", "add %f, %i", "each operand must have the element type of tensor<2x3xf32>, got tensor<2x3xi32>"},
    {"and %i, %i", "and %f, %f", "must hold booleans or signed integers or unsigned integers"},
    {"cbrt %f : tensor<2x3xf32>", "cbrt %f : tensor<3x2xf32>", "the result must have the shape [2, 3]"},
    {"clamp %f, %0", "clamp %i, %0", "each bound must have the element type"},
    {"compare LT", "compare LESS", "comparison_direction must be one of EQ, NE"},
    {"%0 : tensor<2x3xcomplex<f32>>", "%0 : tensor<2x3xcomplex<f32>> %x = stablehlo.real %8 : tensor<2x3xf64>",
     "must have elements of type f32"},
    {"e5m10", "e0m10", "exponent_bits must be at least 1"},
    {"select %7", "select %f", "the predicate must have elements of type i1"},
    {"{0.5:-3, 0.25}", "{0.5:-3}", "the number of scales"},
    {"{0.5:-3, 0.25}", "{0.5:-3, 0.0}", "scales must be positive"},
    {"i8:f32:0", "i8:f32:2", "axis must be in [0, 2)"},
    {"i8:f32:0", "i8:f16:0", "the result must express f32"},
    {"2x3x4xui8", "2x3x2xui8", "must have the shape [2, 3, 4]"},
    {"sizes = [2] ", "sizes = [3] ", "must have the shape [3, 4, 6]"},
    {"dims = [2, 0]", "dims = [2, 2]", "broadcast_dimensions must be distinct and in [0, 3), got [2, 2]"},
    {"dims = [2, 0]", "dims = [0, 2]", "must match, got 4 and 6"},
    {"%a, %a, dim = 1", "%a, %a, dim = 0", "must have the shape [8, 6]"},
    {"sizes = [2, 3]", "sizes = [5, 3]", "a slice's size must be at most 4, got 5"},
    {"array<i64: 1, 3>", "array<i64: 2, 3>", "batching dimension must be at most 1"},
    {"array<i64: 1, 3>", "array<i64: 1, 2>", "must have the shape [4, 5, 2]"},
    {"start_index_map = [1]", "start_index_map = [0]", "indexed and batching dimensions must be distinct"},
    {"start_indices_batching_dims = [0]", "start_indices_batching_dims = [1]", "batch sizes"},
    {"update_window_dims = [2]", "update_window_dims = [1]", "each update must have the shape [4, ?, 5]"},
    {"return %new : tensor<f32>", "return %n : tensor<i32>", "the reducer's argument must have the element type"},
    {"iota dim = 0", "iota dim = 1", "iota_dimension must be in [0, 1)"},
    {"low = [1, -1]", "low = [1, -12]", "a padded size must be at least 0"},
    {"interior = [0, 1]", "interior = [0, 4503599627370496]", "exceeds 2^52"},
    {"tensor<24xf32>", "tensor<25xf32>", "as many elements"},
    {"[1:3, 0:5:2]", "[1:3, 2:7:2]", "a limit index must be at most 6"},
    {"[1:3, 0:5:2]", "[1:3, 0:5:0]", "strides must be at least 1"},
    {"return %less : tensor<i1>", "return %x : tensor<f32>", "the comparator must return one tensor<i1>"},
    {"batch_dims = 0", "batch_dims = 1", "the batch sizes must match"},
    {"dims = [1, 0]", "dims = [1]", "entries in the permutation"},
    {"feature_index = 0", "feature_index = 2", "feature_index must be in [0, 2)"},
    {"cholesky %a", "cholesky %image", "last two sizes must match"},
    {"feature_group_count = 2", "feature_group_count = 4", "output features must be a multiple of 4"},
    {"stride = [2]", "stride = [1]", "must have the shape [6, 2, 7]"},
    {"x[o, i, 0]", "x[o, i, 1]", "the kernel's dimension numbers must be distinct"},
    {"contracting_dims = [2] x [2]", "contracting_dims = [1] x [2]", "the contracting sizes must match, got 8 and 4"},
    {"ab,b->a", "ab,b->c", "a letter for each dimension"},
    {"length = [4, 4]", "length = [4, 5]", "the signal must have the shape [4, 5]"},
    {"type = RFFT", "type = FFT", "must have elements of type complex<f32>"},
    {"across dimensions = [1]", "across dimensions = [0, 1]", "each result must have the shape []"},
    {"dense<[[1, 0], [0, 2]]>", "dense<[[1, 0], [0, 1]]>", "must have the shape [4, 3]"},
    {"window_dimensions = array<i64: 1, 1>", "window_dimensions = array<i64: 2, 1>", "the source must have the shape"},
    {"transpose ADJOINT", "transpose TRANSPOSE_INVALID", "transpose_a must be one of"},
    {"-> tensor<3x?xf32>", "-> tensor<?xf32>", "the shape must have the shape [1]"},
    {"return %inner : tensor<i32>", "return %p : tensor<i1>",
     "values that a branch returns must be of type tensor<i32>"},
    {"call @\"identity of one\"", "call @absent", "no function named @absent"},
    {"decomposition = @\"identity of one\"", "decomposition = @constants", "the number of operands must be 0"},
    {"operand_index = 0", "operand_index = 1", "operand_index must be in [0, 1)"},
    {"%6[1]", "%6[2]", "index must be in [0, 2)"},
    {"negate %n :", "negate %0 :", "each operand must be a tensor, got !stablehlo.token"},
    {"%9#0, %next : tensor<i1>, tensor<i32>", "%9#0 : tensor<i1>", "values that the body returns must be 2"},
    {"[[0, 2], [1, 3]]", "[[0, 2], [1, 2]]", "2 appears twice"},
    {"handle = 1", "handle = 0", "channel_id must be at least 1"},
    {"split_count = 2", "split_count = 3", "must be a multiple of 3"},
    {"[[0, 1], [1, 0]]", "[[0, 1], [1, 1]]", "each target must appear once"},
    {"replica_id : tensor<ui32>", "replica_id : tensor<i32>", "elements of type ui32"},
    {"device_ids=[3, 2, 1, 0]", "device_ids=[3, 2]", "device ids must be 4"},
    {"<@line,", "<@other,", "no mesh named @other"},
    {"replicated={\"y\"}", "replicated={\"q\"}", "no axis named 'q'"},
    {"\"z\":(1)2", "\"z\":(1)3", "must be a multiple of 3"},
    {"[{}, {\"y\"}]", "[{\"y\"}]", "the sharded value must have rank 1"},
    {"manual_axes={\"x\", \"y\"}", "manual_axes={\"x\"}", "must be of type tensor<2x8xf32>"},
};

TEST(VerifierTest, RefusesEachBrokenConstraint) {
  const std::string valid = EveryOpText();
  ASSERT_EQ(ErrorOf(valid), "no error");
  for (const Edit& edit : kEdits) {
    const size_t place = valid.find(edit.from);
    ASSERT_NE(place, std::string::npos) << edit.from;
    EXPECT_THAT(ErrorOf(std::string(valid).replace(place, edit.from.size(), edit.to)), HasSubstr(edit.error))
        << edit.to;
  }
}

TEST(VerifierTest, NamesTheUsersLineTheOpAndItsSpecification) {
  const std::string text =
      MainWith("%a: tensor<2xf32>", R"(%0 = stablehlo.abs %a : tensor<3xf32> loc("model.py":7:1))");
  EXPECT_THAT(ErrorOf(text), AllOf(testing::StartsWith("model.py:7: stablehlo.abs: the result must have the shape [2], "
                                                       "got tensor<3xf32> (in @main)"),
                                   HasSubstr("spec#abs")));
}

TEST(VerifierTest, AnUnknownSizeAgreesWithAnyButDoesNotReconcileTwo) {
  const std::string_view arguments = "%a: tensor<?xf32>, %b: tensor<2xf32>";
  EXPECT_EQ(ErrorOf(MainWith(arguments, "%0 = stablehlo.add %a, %b : tensor<?xf32>")), "no error");
  EXPECT_THAT(ErrorOf(MainWith(arguments, "%0 = stablehlo.add %a, %b : tensor<3xf32>")), HasSubstr("the shape [2]"));
}

std::string ChainOfCalls(int length, std::string_view last_body) {
  std::string text;
  for (int i = 0; i < length; ++i)
    text += fmt::format("func.func @f{}() {{ call @f{}() : () -> () return }}\n", i, i + 1);
  return text + fmt::format("func.func @f{}() {{ {} return }}", length, last_body);
}

TEST(VerifierTest, RefusesRecursionAndDeepCalls) {
  EXPECT_EQ(ErrorOf(ChainOfCalls(kMaxNesting - 1, "")), "no error");
  EXPECT_THAT(ErrorOf(ChainOfCalls(kMaxNesting, "")), HasSubstr("nested more than"));
  EXPECT_THAT(ErrorOf(ChainOfCalls(2, "call @f0() : () -> ()")), HasSubstr("may not be recursive"));
}

TEST(VerifierTest, RefusesCallsThatMultiply) {
  std::string text = "func.func @f40() { return }\n";
  for (int i = 0; i < 40; ++i) {
    text += fmt::format("func.func @f{0}() {{ call @f{1}() : () -> () call @f{1}() : () -> () return }}\n", i, i + 1);
  }
  EXPECT_THAT(ErrorOf(text), HasSubstr("once its calls are inlined"));
}

TEST(VerifierTest, RefusesAUseBeforeItsDefinition) {
  Module module = ReadModelText(MainWith("%a: tensor<f32>", R"(
    %0 = stablehlo.abs %a : tensor<f32>
    %1 = stablehlo.abs %0 : tensor<f32>)"),
                                "test.mlir");
  std::vector<Op*>& ops = module.functions.at("main").body.ops;
  std::swap(ops[0], ops[1]);
  EXPECT_THAT([&] { Verify(module); }, testing::ThrowsMessage<Error>(HasSubstr("before it is defined")));
}

}  // namespace
}  // namespace berth
