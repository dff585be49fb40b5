// Stockham's transform: each pass splits the length by one factor and writes to the other of two buffers, so the
// result comes out in order. The buffers hold each element as a vector of real parts and a vector of imaginary parts.
#include "backends/cpu/simd/fft_panel.h"

#include <algorithm>
#include <span>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/fft_panel.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/copy-inl.h"

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
class PanelTransform {
 public:
  explicit PanelTransform(const FftPanel<T>& panel)
      : panel_(panel), current_(reinterpret_cast<T*>(panel.scratch)), spare_(current_ + panel.length * kElement) {}

  void Run() {
    for (int first = 0; first < panel_.line_count; first += kWidth) {
      const size_t count = std::min<int64_t>(kWidth, panel_.line_count - first);
      Gather(std::span(panel_.from).subspan(first, count));
      RunPasses();
      Scale();
      Scatter(std::span(panel_.to).subspan(first, count));
    }
  }

 private:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t kWidth = kLanes<D>;
  static constexpr int64_t kElement = 2 * kWidth;
  static constexpr int kAnyOddRadix = 0;

  struct Z {
    V real;
    V imag;
  };
  // `real_offset` is zero, or kWidth to exchange the two parts.
  static HWY_INLINE Z Load(const T* from, int64_t real_offset) {
    return {hn::LoadU(D(), from + real_offset), hn::LoadU(D(), from + kWidth - real_offset)};
  }
  static HWY_INLINE void Store(Z z, T* to, int64_t real_offset) {
    hn::StoreU(z.real, D(), to + real_offset);
    hn::StoreU(z.imag, D(), to + kWidth - real_offset);
  }
  static HWY_INLINE Z Add(Z a, Z b) { return {hn::Add(a.real, b.real), hn::Add(a.imag, b.imag)}; }
  static HWY_INLINE Z Sub(Z a, Z b) { return {hn::Sub(a.real, b.real), hn::Sub(a.imag, b.imag)}; }
  static HWY_INLINE Z AddTimesI(Z a, Z b) { return {hn::Sub(a.real, b.imag), hn::Add(a.imag, b.real)}; }
  static HWY_INLINE Z SubTimesI(Z a, Z b) { return {hn::Add(a.real, b.imag), hn::Sub(a.imag, b.real)}; }
  static HWY_INLINE Z AddScaled(Z a, Z b, T factor) {
    const V scale = hn::Set(D(), factor);
    return {hn::MulAdd(b.real, scale, a.real), hn::MulAdd(b.imag, scale, a.imag)};
  }
  static HWY_INLINE Z Rotated(Z z, const std::complex<T>& root) {
    const V cos = hn::Set(D(), root.real());
    const V sin = hn::Set(D(), root.imag());
    return {hn::NegMulAdd(z.imag, sin, hn::Mul(z.real, cos)), hn::MulAdd(z.real, sin, hn::Mul(z.imag, cos))};
  }

  // The distance from each line to the next, or zero if that varies.
  template <typename Pointer>
  static int64_t SpacingOf(std::span<const Pointer> lines) {
    const int64_t spacing = lines.size() > 1 ? lines[1] - lines[0] : 0;
    const auto differs = [&](Pointer line, Pointer next) { return next - line != spacing; };
    return std::ranges::adjacent_find(lines, differs) == lines.end() ? spacing : 0;
  }

  // A contiguous line's parts already alternate, so such lines only need transposing.
  void Gather(std::span<const std::complex<T>* const> lines) {
    const int64_t length = panel_.length;
    const int64_t step = panel_.from_step;
    const int64_t spacing = SpacingOf(lines);
    const T* const first = reinterpret_cast<const T*>(lines[0]);
    if (lines.size() < kWidth) std::fill_n(current_, length * kElement, T{0});
    if (spacing != 0 && step == 1) {
      return TransposeBlock<T>({first, 1, 2 * spacing}, {current_, kWidth, 1}, 2 * length, lines.size());
    }
    for (int64_t i = 0; i < length; ++i) {
      T* const element = current_ + i * kElement;
      if (spacing == 1 && lines.size() == kWidth) {
        Z z;
        hn::LoadInterleaved2(D(), first + 2 * i * step, z.real, z.imag);
        Store(z, element, 0);
        continue;
      }
      for (size_t lane = 0; lane < lines.size(); ++lane) {
        element[lane] = lines[lane][i * step].real();
        element[kWidth + lane] = lines[lane][i * step].imag();
      }
    }
  }

  void Scatter(std::span<std::complex<T>* const> lines) const {
    const int64_t length = panel_.length;
    const int64_t step = panel_.to_step;
    const int64_t spacing = SpacingOf(lines);
    T* const first = reinterpret_cast<T*>(lines[0]);
    if (spacing != 0 && step == 1) {
      return TransposeBlock<T>({current_, 1, kWidth}, {first, 2 * spacing, 1}, lines.size(), 2 * length);
    }
    for (int64_t i = 0; i < length; ++i) {
      const T* const element = current_ + i * kElement;
      if (spacing == 1 && lines.size() == kWidth) {
        const Z z = Load(element, 0);
        hn::StoreInterleaved2(z.real, z.imag, D(), first + 2 * i * step);
        continue;
      }
      for (size_t lane = 0; lane < lines.size(); ++lane)
        lines[lane][i * step] = {element[lane], element[kWidth + lane]};
    }
  }

  void Scale() const {
    if (panel_.scale == 1) return;
    const V scale = hn::Set(D(), panel_.scale);
    T* const end = current_ + panel_.length * kElement;
    for (T* part = current_; part != end; part += kWidth) hn::StoreU(hn::Mul(hn::LoadU(D(), part), scale), D(), part);
  }

  void RunPasses() {
    for (int64_t done = 1; done < panel_.length;) {
      const int64_t rest = panel_.length / done;
      int radix = rest % 4 == 0 ? 4 : 2;
      while (rest % radix != 0) ++radix;
      // clang-format off
      switch (radix) {
        case 2:  Pass<2>(radix, done); break;
        case 3:  Pass<3>(radix, done); break;
        case 4:  Pass<4>(radix, done); break;
        case 5:  Pass<5>(radix, done); break;
        default: Pass<kAnyOddRadix>(radix, done);
      }
      // clang-format on
      std::swap(current_, spare_);
      done *= radix;
    }
  }

  // Turns `done` interleaved transforms into `radix` times as many, each shorter by that factor.
  template <int kRadix>
  HWY_NOINLINE void Pass(int any_radix, int64_t done) const {
    const int radix = kRadix == kAnyOddRadix ? any_radix : kRadix;
    const int64_t spacing = panel_.length / radix;
    const std::complex<T>* const roots = panel_.roots;
    // The inverse is the forward transform with the two parts exchanged.
    const int64_t real_offset = panel_.is_inverse ? kWidth : 0;
    const T* from = current_;
    for (int64_t group = 0; group < spacing; group += done) {
      T* to = spare_ + group * radix * kElement;
      for (int64_t i = 0; i < done; ++i, from += kElement, to += kElement) {
        const auto input = [&](int j) HWY_ATTR { return Load(from + j * spacing * kElement, real_offset); };
        const auto output = [&](int k, Z z) HWY_ATTR {
          Store(k == 0 || group == 0 ? z : Rotated(z, roots[group * k]), to + k * done * kElement, real_offset);
        };
        if constexpr (kRadix == 2) {
          output(0, Add(input(0), input(1)));
          output(1, Sub(input(0), input(1)));
        } else if constexpr (kRadix == 4) {
          ButterflyOfFour(input, output);
        } else {
          OddButterfly<(kRadix == kAnyOddRadix ? kMaxFftRadix : kRadix) / 2>(radix, roots, spacing, input, output);
        }
      }
    }
  }

  template <typename Input, typename Output>
  static HWY_INLINE void ButterflyOfFour(Input input, Output output) {
    const Z even_sum = Add(input(0), input(2));
    const Z even_difference = Sub(input(0), input(2));
    const Z odd_sum = Add(input(1), input(3));
    const Z odd_difference = Sub(input(1), input(3));
    output(0, Add(even_sum, odd_sum));
    output(1, SubTimesI(even_difference, odd_difference));
    output(2, Sub(even_sum, odd_sum));
    output(3, AddTimesI(even_difference, odd_difference));
  }

  // Inputs j and radix - j meet conjugate roots, so their sum needs only a cosine and their difference only a sine.
  template <int kMaxPairs, typename Input, typename Output>
  static HWY_INLINE void OddButterfly(int radix, const std::complex<T>* roots, int64_t root_step, Input input,
                                      Output output) {
    const int pairs = radix / 2;
    const Z first = input(0);
    Z sums[kMaxPairs];
    Z differences[kMaxPairs];
    Z total = first;
    HWY_UNROLL(2)
    for (int j = 0; j < pairs; ++j) {
      sums[j] = Add(input(j + 1), input(radix - 1 - j));
      differences[j] = Sub(input(j + 1), input(radix - 1 - j));
      total = Add(total, sums[j]);
    }
    output(0, total);
    HWY_UNROLL(2)
    for (int k = 1; k <= pairs; ++k) {
      Z even = first;
      Z odd = {hn::Zero(D()), hn::Zero(D())};
      int power = 0;
      HWY_UNROLL(2)
      for (int j = 0; j < pairs; ++j) {
        power += power + k < radix ? k : k - radix;
        even = AddScaled(even, sums[j], roots[power * root_step].real());
        odd = AddScaled(odd, differences[j], roots[power * root_step].imag());
      }
      output(k, AddTimesI(even, odd));
      output(radix - k, SubTimesI(even, odd));
    }
  }

  const FftPanel<T>& panel_;
  T* current_;
  T* spare_;
};

}  // namespace

void TransformFloatPanel(const FftPanel<float>& panel) { PanelTransform<float>(panel).Run(); }
void TransformDoublePanel(const FftPanel<double>& panel) { PanelTransform<double>(panel).Run(); }

}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(TransformFloatPanel);
HWY_EXPORT(TransformDoublePanel);

void TransformPanel(const FftPanel<float>& panel) { HWY_DYNAMIC_DISPATCH(TransformFloatPanel)(panel); }
void TransformPanel(const FftPanel<double>& panel) { HWY_DYNAMIC_DISPATCH(TransformDoublePanel)(panel); }

}  // namespace berth::cpu
#endif
