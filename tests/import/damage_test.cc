// Whatever the text, reading it gives a module or an Error. tests/python does the same for bytecode.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "tests/import/support.h"

namespace berth {
namespace {

using testing::HasSubstr;

std::string Repeated(std::string_view text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

// Any exception but an Error escapes, and fails the test.
bool IsRefused(std::string_view text) {
  try {
    ReadModelText(text, "test.mlir");
    return false;
  } catch (const Error& error) {
    EXPECT_NE(error.code(), ErrorCode::kInternal) << error.what();
    return true;
  }
}

TEST(DamageTest, RefusesEveryTruncatedModule) {
  const std::string text = EveryOpText();
  for (size_t size = text.find("module @") + 1; size < text.rfind("\n}\n"); size += 13) {
    EXPECT_TRUE(IsRefused(text.substr(0, size))) << size;
  }
}

TEST(DamageTest, SurvivesChangedCharacters) {
  using namespace std::string_view_literals;
  constexpr std::string_view kCharacters = "0123456789-?x<>()[]{},:=%#@\"\\ \0\xFF"sv;
  const std::string text = EveryOpText();
  std::mt19937 random(1);
  int refused = 0;
  constexpr int kTries = 2000;
  for (int i = 0; i < kTries; ++i) {
    std::string damaged = text;
    damaged[random() % text.size()] = kCharacters[random() % kCharacters.size()];
    refused += IsRefused(damaged) ? 1 : 0;
  }
  EXPECT_GT(refused, kTries / 2);
}

TEST(DamageTest, SurvivesExtremeNumbers) {
  const std::string text = EveryOpText();
  int refused = 0;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    const bool is_attribute_digit = std::isdigit(text[i]) != 0 && (text[i - 1] == ' ' || text[i - 1] == '[');
    if (!is_attribute_digit || std::isalnum(text[i + 1]) != 0) continue;
    for (const char* number : {"-1", "0", "4503599627370496", "9223372036854775807", "-9223372036854775808"}) {
      refused += IsRefused(std::string(text).replace(i, 1, number)) ? 1 : 0;
    }
  }
  EXPECT_GT(refused, 300);
}

TEST(DamageTest, RefusesDeepNesting) {
  constexpr int kDepth = 100000;
  for (const std::string& text : {
           Repeated("module {", kDepth),
           "#a = " + Repeated("[", kDepth),
           "!a = " + Repeated("tuple<", kDepth),
           "func.func @f() {" + Repeated("\"stablehlo.case\"() ({", kDepth),
           MainWith("%a: i1 loc(" + Repeated("\"a\"(", kDepth) + Repeated(")", kDepth + 1), ""),
           std::string("#a = [#a]"),
       }) {
    EXPECT_THAT(ErrorOf(text), HasSubstr("nested more than"));
  }
}

TEST(DamageTest, RefusesAliasesThatDoubleAtEachStep) {
  std::string text = "#a0 = 1\n";
  for (int i = 1; i < 60; ++i) text += fmt::format("#a{} = [#a{}, #a{}]\n", i, i - 1, i - 1);
  EXPECT_THAT(ErrorOf(text), HasSubstr("the aliases expand"));
}

TEST(DamageTest, DoesNotUnfoldAHugeSplat) {
  EXPECT_THAT(ErrorOf(MainWith("%a: tensor<f32>", R"(%0 = "stablehlo.reverse"(%a)
                  {dimensions = dense<0> : tensor<1000000000000xi64>} : (tensor<f32>) -> tensor<f32>)")),
              HasSubstr("must be a list of integers"));
}

}  // namespace
}  // namespace berth
