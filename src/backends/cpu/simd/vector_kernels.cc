// A vector of complex numbers is a vector of reals in which the two parts alternate. The last vector is loaded whole,
// from the slack that follows every buffer.
#include "backends/cpu/simd/vector_kernels.h"

#include <complex>
#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/vector_kernels.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
struct Loops {
  using Real = decltype(std::real(T{}));
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  static constexpr int64_t kStep = kLanes<D>;
  static constexpr int64_t kParts = std::is_same_v<T, Real> ? 1 : 2;

  static HWY_INLINE V Load(const T* from, int64_t i) { return hn::LoadU(D(), reinterpret_cast<const Real*>(from) + i); }
  static HWY_INLINE V Alternating(Real even, Real odd) { return hn::OddEven(hn::Set(D(), odd), hn::Set(D(), even)); }
  static HWY_INLINE Real Sum(V v) { return hn::GetLane(hn::SumOfLanes(D(), v)); }

  static void AddScaled(int64_t count, T factor, const T* x, T* y) {
    const V real = hn::Set(D(), std::real(factor));
    const V imag = Alternating(-std::imag(factor), std::imag(factor));
    const auto updated = [&](int64_t i) HWY_ATTR {
      const V sum = hn::MulAdd(real, Load(x, i), Load(y, i));
      return kParts == 1 ? sum : hn::MulAdd(imag, hn::Reverse2(D(), Load(x, i)), sum);
    };
    Real* const to = reinterpret_cast<Real*>(y);
    const int64_t end = count * kParts;
    int64_t i = 0;
    for (; i + kStep <= end; i += kStep) hn::StoreU(updated(i), D(), to + i);
    if (i < end) StoreFirst(updated(i), D(), to + i, end - i);
  }

  // The products of like parts, and for complex numbers those of unlike parts too.
  struct Sums {
    V like;
    V unlike;

    HWY_INLINE void Add(V x, V y) {
      like = hn::MulAdd(x, y, like);
      if constexpr (kParts == 2) unlike = hn::MulAdd(x, hn::Reverse2(D(), y), unlike);
    }
  };

  static T Dot(int64_t count, const T* x, bool conjugates_x, const T* y) {
    Sums first = {hn::Zero(D()), hn::Zero(D())};
    Sums second = first;
    const int64_t end = count * kParts;
    int64_t i = 0;
    for (; i + 2 * kStep <= end; i += 2 * kStep) {
      first.Add(Load(x, i), Load(y, i));
      second.Add(Load(x, i + kStep), Load(y, i + kStep));
    }
    for (; i < end; i += kStep) {
      const auto inside = hn::FirstN(D(), end - i);
      first.Add(hn::IfThenElseZero(inside, Load(x, i)), hn::IfThenElseZero(inside, Load(y, i)));
    }
    const V like = hn::Add(first.like, second.like);
    if constexpr (kParts == 1) {
      return Sum(like);
    } else {
      const Real sign = conjugates_x ? -1 : 1;
      return {Sum(hn::Mul(like, Alternating(1, -sign))),
              Sum(hn::Mul(hn::Add(first.unlike, second.unlike), Alternating(1, sign)))};
    }
  }

  static constexpr VectorKernels<T> kKernels = {AddScaled, Dot};
};

}  // namespace

const auto* AllVectorKernels() {
  static constexpr std::tuple kAll = {Loops<float>::kKernels, Loops<double>::kKernels,
                                      Loops<std::complex<float>>::kKernels, Loops<std::complex<double>>::kKernels};
  return &kAll;
}

}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(AllVectorKernels);

template <typename T>
const VectorKernels<T>& GetVectorKernels() {
  return std::get<VectorKernels<T>>(*HWY_DYNAMIC_DISPATCH(AllVectorKernels)());
}

template const VectorKernels<float>& GetVectorKernels();
template const VectorKernels<double>& GetVectorKernels();
template const VectorKernels<std::complex<float>>& GetVectorKernels();
template const VectorKernels<std::complex<double>>& GetVectorKernels();

}  // namespace berth::cpu
#endif
