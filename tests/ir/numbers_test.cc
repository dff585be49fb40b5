#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "ir/scalar.h"
#include "ir/small_float.h"
#include "tests/ir/property.h"

namespace berth {
namespace {

using enum ElementType;

struct Format {
  ElementType type;
  double largest;
  double smallest;  // Above zero.
  double overflow;  // What a value far too large becomes.
};
constexpr double kNan = NAN;
constexpr Format kFormats[] = {
    {kF4E2M1FN, 6, 0.5, 6},
    {kF6E2M3FN, 7.5, 0.125, 7.5},
    {kF6E3M2FN, 28, 0.0625, 28},
    {kF8E3M4, 15.5, 0x1p-6, HUGE_VAL},
    {kF8E4M3, 240, 0x1p-9, HUGE_VAL},
    {kF8E4M3FN, 448, 0x1p-9, kNan},
    {kF8E4M3FNUZ, 240, 0x1p-10, kNan},
    {kF8E4M3B11FNUZ, 30, 0x1p-13, kNan},
    {kF8E5M2, 57344, 0x1p-16, HUGE_VAL},
    {kF8E5M2FNUZ, 57344, 0x1p-17, kNan},
    {kF8E8M0FNU, 0x1p127, 0x1p-127, kNan},
    {kBF16, 0x1.FEp127, 0x1p-133, HUGE_VAL},
    {kF16, 65504, 0x1p-24, HUGE_VAL},
};

double Rounded(ElementType type, double value) { return DecodeSmallFloat(type, EncodeSmallFloat(type, value)); }

TEST(SmallFloatTest, EachFormatHasItsPublishedRange) {
  for (const Format& format : kFormats) {
    double largest = 0;
    double smallest = HUGE_VAL;
    for (uint32_t bits = 0; bits < 1U << BitWidth(format.type); ++bits) {
      const double value = DecodeSmallFloat(format.type, bits);
      if (!std::isfinite(value) || value <= 0) continue;
      largest = std::max(largest, value);
      smallest = std::min(smallest, value);
    }
    SCOPED_TRACE(std::string(Name(format.type)));
    EXPECT_EQ(largest, format.largest);
    EXPECT_EQ(smallest, format.smallest);
    const double overflow = Rounded(format.type, 1e300);
    EXPECT_TRUE(std::isnan(format.overflow) ? std::isnan(overflow) : overflow == format.overflow) << overflow;
  }
}

TEST(SmallFloatTest, EveryValueEncodesToItsOwnBits) {
  for (const Format& format : kFormats) {
    for (uint32_t bits = 0; bits < 1U << BitWidth(format.type); ++bits) {
      const double value = DecodeSmallFloat(format.type, bits);
      if (std::isnan(value)) continue;
      ASSERT_EQ(EncodeSmallFloat(format.type, value), bits) << Name(format.type);
    }
  }
}

TEST(SmallFloatTest, RoundsToNearestAndTiesToEven) {
  for (const Format& format : kFormats) {
    if (format.type == kF8E8M0FNU) continue;  // It has no mantissa to be even.
    for (uint32_t bits = 0; DecodeSmallFloat(format.type, bits) < format.largest; ++bits) {
      const double middle = (DecodeSmallFloat(format.type, bits) + DecodeSmallFloat(format.type, bits + 1)) / 2;
      ASSERT_EQ(EncodeSmallFloat(format.type, std::nextafter(middle, 0)), bits) << Name(format.type);
      ASSERT_EQ(EncodeSmallFloat(format.type, middle), bits + bits % 2) << Name(format.type);
      ASSERT_EQ(EncodeSmallFloat(format.type, std::nextafter(middle, HUGE_VAL)), bits + 1) << Name(format.type);
    }
  }
}

TEST(SmallFloatTest, Bf16IsTheRoundedTopHalfOfAFloat) {
  ExpectAlways([] {
    const auto bits = static_cast<uint32_t>(AnyBits());
    RC_PRE(!std::isnan(std::bit_cast<float>(bits)));
    RC_ASSERT(EncodeSmallFloat(kBF16, std::bit_cast<float>(bits)) == (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
  });
}

TEST(ScalarTest, IntegersWrapAndFloatsSaturate) {
  EXPECT_EQ(Scalar::FromInt(kI4, 9).AsInt(), -7);
  EXPECT_EQ(Scalar::FromInt(kI4, -1).bits(), 0xF);
  EXPECT_EQ(Scalar::FromInt(kBool, 2).AsInt(), 1);
  EXPECT_EQ(Scalar::FromDouble(kI8, -1.9).AsInt(), -1);
  EXPECT_EQ(Scalar::FromDouble(kI8, 300).AsInt(), 127);
  EXPECT_EQ(Scalar::FromDouble(kU8, -3).AsInt(), 0);
  EXPECT_EQ(Scalar::FromDouble(kI32, kNan).AsInt(), 0);
  EXPECT_EQ(Scalar::FromDouble(kI64, 0x1p63).AsInt(), INT64_MAX);
  EXPECT_EQ(Scalar::FromBits(kU64, ~uint64_t{0}).ConvertTo(kF32).AsDouble(), 0x1p64);
}

TEST(ScalarTest, ExtremesAreInfiniteWhereTheTypeAllows) {
  EXPECT_EQ(Scalar::Lowest(kF16).AsDouble(), -HUGE_VAL);
  EXPECT_EQ(Scalar::Lowest(kF8E4M3FN).AsDouble(), -448);
  EXPECT_EQ(Scalar::Lowest(kI2).AsInt(), -2);
  EXPECT_EQ(Scalar::Highest(kU16).AsInt(), 65535);
}

TEST(ScalarTest, ConvertsIntegersAsCppDoes) {
  ExpectAlways([] {
    const auto value = static_cast<int64_t>(AnyBits()) >> AnyIn(0, 64);
    const Scalar scalar = Scalar::FromInt(kI64, value);
    RC_ASSERT(scalar.ConvertTo(kI16).AsInt() == static_cast<int16_t>(value));
    RC_ASSERT(scalar.ConvertTo(kU32).AsInt() == static_cast<uint32_t>(value));
    RC_ASSERT(scalar.ConvertTo(kF32).AsDouble() == static_cast<float>(value));
  });
}

}  // namespace
}  // namespace berth
