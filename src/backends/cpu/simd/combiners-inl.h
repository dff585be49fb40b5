// The vector ops that folds share with elementwise loops.
#if defined(BERTH_SIMD_COMBINERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BERTH_SIMD_COMBINERS_INL_H
#undef BERTH_SIMD_COMBINERS_INL_H
#else
#define BERTH_SIMD_COMBINERS_INL_H
#endif

#include "backends/cpu/simd/map-inl.h"

// Defines the op `Name` on vectors a, b and c, or as many of them as `parameters` lists.
#ifndef BERTH_VECTOR_OP
#define BERTH_VECTOR_OP(Name, Cost, parameters, expression) \
  struct Name : Cost {                                      \
    template <class D, class V>                             \
    static HWY_INLINE auto Apply parameters {               \
      return expression;                                    \
    }                                                       \
  };
#endif

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {

// The hardware's own forms drop a NaN, and pick either zero. Both orders of the operands give the same number, so
// combining their bits only settles the sign of a zero.
template <bool kIsMaximum, class V>
HWY_INLINE V Extreme(V a, V b) {
  if constexpr (!hwy::IsFloat<hn::TFromV<V>>()) {
    return kIsMaximum ? hn::Max(a, b) : hn::Min(a, b);
  } else {
    const V ordered = kIsMaximum ? hn::And(hn::Max(a, b), hn::Max(b, a)) : hn::Or(hn::Min(a, b), hn::Min(b, a));
    return hn::IfThenElse(hn::And(hn::Eq(a, a), hn::Eq(b, b)), ordered, hn::Add(a, b));
  }
}

BERTH_VECTOR_OP(AddOp, CheapOp, (D, V a, V b), hn::Add(a, b))
BERTH_VECTOR_OP(MultiplyOp, CheapOp, (D, V a, V b), hn::Mul(a, b))
BERTH_VECTOR_OP(MaximumOp, CheapOp, (D, V a, V b), Extreme<true>(a, b))
BERTH_VECTOR_OP(MinimumOp, CheapOp, (D, V a, V b), Extreme<false>(a, b))
BERTH_VECTOR_OP(AndOp, CheapOp, (D, V a, V b), hn::And(a, b))
BERTH_VECTOR_OP(OrOp, CheapOp, (D, V a, V b), hn::Or(a, b))
BERTH_VECTOR_OP(XorOp, CheapOp, (D, V a, V b), hn::Xor(a, b))
BERTH_VECTOR_OP(MultiplyAddOp, CheapOp, (D, V a, V b, V c), hn::MulAdd(a, b, c))

}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
