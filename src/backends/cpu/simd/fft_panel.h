// The Fourier transforms of a few lines at once, one line to each lane of a vector.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>

namespace berth::cpu {

// A prime factor costs as many multiplications for each element as it is large, so panels take none above this.
inline constexpr int kMaxFftRadix = 61;

template <typename T>
struct FftPanel {
  static constexpr int kMaxLines = 64 / sizeof(T);
  static int64_t ScratchBytes(int64_t length) { return 2 * length * kMaxLines * sizeof(std::complex<T>); }

  int64_t length = 0;
  const std::complex<T>* roots = nullptr;  // e^(-2 pi i k / length), for k from 0 to length - 1.
  bool is_inverse = false;
  T scale = 1;

  // The first element of each line, and how far apart its elements are. A line may be written over itself.
  int line_count = 0;
  std::array<const std::complex<T>*, kMaxLines> from = {};
  std::array<std::complex<T>*, kMaxLines> to = {};
  int64_t from_step = 1;
  int64_t to_step = 1;
  std::byte* scratch = nullptr;
};

void TransformPanel(const FftPanel<float>& panel);
void TransformPanel(const FftPanel<double>& panel);

}  // namespace berth::cpu
