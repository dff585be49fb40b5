#include "node/manifest/quantity.h"

#include <gtest/gtest.h>

#include <random>

#include "node/manifest/read_container.h"
#include "tests/support/error_matchers.h"

namespace berth::node {
namespace {

TEST(Quantity, ReadsEachNotation) {
  EXPECT_EQ(ParseQuantity("0.1", 1000), 100);
  EXPECT_EQ(ParseQuantity("250m", 1000), 250);
  EXPECT_EQ(ParseQuantity(".5", 1000), 500);
  EXPECT_EQ(ParseQuantity("1n", 1000), 1);
  EXPECT_EQ(ParseQuantity("1.5Gi", 1), 1610612736);
  EXPECT_EQ(ParseQuantity("129M", 1), 129'000'000);
  EXPECT_EQ(ParseQuantity("129e6", 1), 129'000'000);
  EXPECT_EQ(ParseQuantity("+1E", 1), 1'000'000'000'000'000'000);
  EXPECT_EQ(ParseQuantity("1E3", 1), 1000);
}

TEST(Quantity, RefusesWhatKubernetesRefuses) {
  for (const char* text : {"", "Mi", "1 Gi", "1GB", "1gi", "1K", "1,5Gi", "1.2.3", "-1", "1e", "1e99"}) {
    EXPECT_THAT([&] { ParseQuantity(text, 1); }, Fails(ErrorCode::kInvalidArgument, "is not an amount")) << text;
  }
  EXPECT_THAT([] { ParseQuantity("8Ei", 1); }, Fails(ErrorCode::kInvalidArgument, "too large"));
  EXPECT_THAT([] { ParseQuantity("99999999999999999Ei", 1000); }, Fails(ErrorCode::kInvalidArgument, "too large"));
}

TEST(Quantity, DecimalsAndThousandthsAgree) {
  std::mt19937 generator(1);
  for (int i = 0; i < 2000; ++i) {
    const int64_t thousandths = generator() % 1'000'000;
    EXPECT_EQ(ParseQuantity(fmt::format("{}.{:03}", thousandths / 1000, thousandths % 1000), 1000), thousandths);
    EXPECT_EQ(ParseQuantity(fmt::format("{}m", thousandths), 1000), thousandths);
  }
}

TEST(Variables, ExpandAsInKubernetes) {
  const KeyValues variables = {{"A", "$(B)"}, {"B", "b"}};
  EXPECT_EQ(ExpandVariables("$(A) $(B) $(C) $$(B) $$$(B) $B $(B", variables), "$(B) b $(C) $(B) $b $B $(B");
}

}  // namespace
}  // namespace berth::node
