// Conversions between the common element types, on vectors.
#include "backends/cpu/simd/tile_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/convert.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/combiners-inl.h"

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

using enum ElementType;

template <typename T, class D, class V>
HWY_INLINE auto As(D /*lanes*/, V v) {
  return hn::BitCast(hn::Rebind<T, D>(), v);
}

// Highway saturates; NaN is left to the target.
template <class D, class V>
HWY_INLINE auto FloatToInteger(D d, V v) {
  return hn::ConvertTo(d, hn::IfThenElseZero(hn::Eq(v, v), v));
}

// Both halves convert exactly, so their sum is rounded once.
template <class D, class V>
HWY_INLINE auto UnsignedToFloat(D d, V v) {
  const auto high = hn::ConvertTo(d, As<int32_t>(d, hn::ShiftRight<16>(v)));
  const auto low = hn::ConvertTo(d, As<int32_t>(d, hn::And(v, hn::Set(hn::DFromV<V>(), 0xFFFF))));
  return hn::MulAdd(high, hn::Set(d, 65536.0F), low);
}

// Rounds to nearest with ties to even, where Highway's own demotion truncates.
template <class D, class V>
HWY_INLINE auto FloatToBfloat16(D d, V v) {
  const hn::Rebind<uint32_t, D> bits_d;
  const auto bits = hn::BitCast(bits_d, v);
  const auto half = hn::Add(hn::Set(bits_d, 0x7FFF), hn::And(hn::ShiftRight<16>(bits), hn::Set(bits_d, 1)));
  const auto quiet_nan = hn::Or(bits, hn::Set(bits_d, 0x400000));
  const auto rounded = hn::IfThenElse(hn::RebindMask(bits_d, hn::Eq(v, v)), hn::Add(bits, half), quiet_nan);
  return Resize(d, hn::ShiftRight<16>(rounded));
}

BERTH_VECTOR_OP(ResizeOp, CheapOp, (D d, V v), Resize(d, v))
BERTH_VECTOR_OP(PromoteOp, CheapOp, (D d, V v), hn::PromoteTo(d, v))
BERTH_VECTOR_OP(DemoteOp, CheapOp, (D d, V v), hn::DemoteTo(d, v))
BERTH_VECTOR_OP(IntegerToFloatOp, CheapOp, (D d, V v), hn::ConvertTo(d, v))
BERTH_VECTOR_OP(FloatToIntegerOp, CostlyOp, (D d, V v), FloatToInteger(d, v))
BERTH_VECTOR_OP(UnsignedToFloatOp, CostlyOp, (D d, V v), UnsignedToFloat(d, v))
BERTH_VECTOR_OP(FromBfloat16Op, CheapOp, (D d, V v),
                hn::BitCast(d, hn::ShiftLeft<16>(Resize(hn::Rebind<uint32_t, D>(), v))))
BERTH_VECTOR_OP(ToBfloat16Op, CostlyOp, (D d, V v), FloatToBfloat16(d, v))

struct Conversion {
  ElementType from;
  ElementType to;
  TileFunction function;
};

constexpr Conversion kConversions[] = {
    {kBool, kI32, Map<ResizeOp, uint32_t, uint8_t>},      {kI8, kI32, Map<PromoteOp, int32_t, int8_t>},
    {kI16, kI32, Map<PromoteOp, int32_t, int16_t>},       {kU8, kU32, Map<ResizeOp, uint32_t, uint8_t>},
    {kU16, kU32, Map<ResizeOp, uint32_t, uint16_t>},      {kI32, kI8, Map<ResizeOp, uint8_t, uint32_t>},
    {kI32, kI16, Map<ResizeOp, uint16_t, uint32_t>},      {kU32, kU8, Map<ResizeOp, uint8_t, uint32_t>},
    {kU32, kU16, Map<ResizeOp, uint16_t, uint32_t>},

    {kI32, kI64, Map<PromoteOp, int64_t, int32_t>},       {kI32, kU64, Map<PromoteOp, int64_t, int32_t>},
    {kU32, kI64, Map<ResizeOp, uint64_t, uint32_t>},      {kU32, kU64, Map<ResizeOp, uint64_t, uint32_t>},
    {kI64, kI32, Map<ResizeOp, uint32_t, uint64_t>},      {kI64, kU32, Map<ResizeOp, uint32_t, uint64_t>},
    {kU64, kI32, Map<ResizeOp, uint32_t, uint64_t>},      {kU64, kU32, Map<ResizeOp, uint32_t, uint64_t>},

    {kI32, kF32, Map<IntegerToFloatOp, float, int32_t>},  {kU32, kF32, Map<UnsignedToFloatOp, float, uint32_t>},
    {kI32, kF64, Map<PromoteOp, double, int32_t>},        {kF32, kI32, Map<FloatToIntegerOp, int32_t, float>},
    {kI64, kF64, Map<IntegerToFloatOp, double, int64_t>}, {kF64, kI64, Map<FloatToIntegerOp, int64_t, double>},
    {kF32, kF64, Map<PromoteOp, double, float>},          {kF64, kF32, Map<DemoteOp, float, double>},

    {kBF16, kF32, Map<FromBfloat16Op, float, uint16_t>},  {kF32, kBF16, Map<ToBfloat16Op, uint16_t, float>},
// Without F16C, Highway's f16 conversions lose infinity and NaN.
#if HWY_TARGET != HWY_SSE4
    {kF16, kF32, Map<PromoteOp, float, hwy::float16_t>},  {kF32, kF16, Map<DemoteOp, hwy::float16_t, float>},
#endif
};

}  // namespace

TileFunction FindVectorConvert(ElementType from, ElementType to) {
  for (const Conversion& conversion : kConversions) {
    if (conversion.from == from && conversion.to == to) return conversion.function;
  }
  return nullptr;
}

}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(FindVectorConvert);
TileFunction FindVectorConvert(ElementType from, ElementType to) {
  return HWY_DYNAMIC_DISPATCH(FindVectorConvert)(from, to);
}

}  // namespace berth::cpu
#endif
