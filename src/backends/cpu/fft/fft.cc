// Fourier transforms along one dimension. Everything comes down to panels, which transform many short lines at once:
//
//   a long line, or too few lines to fill a vector, is treated as a matrix whose columns and then rows are transformed;
//   a length with a large prime factor becomes a convolution of a more convenient length (Bluestein's method);
//   a real signal of even length is transformed as a complex one of half the length.
#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>

#include "backends/cpu/fft/tables.h"
#include "backends/cpu/host_memory.h"
#include "backends/cpu/primitives/primitives.h"
#include "backends/cpu/simd/fft_panel.h"
#include "base/math.h"

namespace berth::cpu {
namespace {

// A longer panel does not stay in the second-level cache.
constexpr int64_t kMaxPanelLength = 2048;
// Splitting a shorter line costs more than the idle lanes do.
constexpr int64_t kMinSplitLength = 128;
constexpr int64_t kCyclesPerElement = 3;

// An array of shape [outer, length, inner], to be transformed along its middle dimension.
struct Lines {
  int64_t outer;
  int64_t length;
  int64_t inner;

  int64_t size() const { return outer * length * inner; }
};

bool HasOnlyFactorsUpTo(int64_t limit, int64_t length) {
  for (int64_t factor = 2; factor <= limit && length > 1; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

// The least length from `minimum` up that is a power of two times a small odd number.
int64_t ConvenientLength(int64_t minimum) {
  int64_t best = INT64_MAX;
  for (const int64_t odd : {1, 3, 5, 9, 15, 25}) {
    best = std::min<int64_t>(best, odd * std::bit_ceil<uint64_t>(CeilDiv(minimum, odd)));
  }
  return best;
}

int64_t DivisorNearRoot(int64_t length) {
  auto divisor = static_cast<int64_t>(std::sqrt(length));
  while (length % divisor != 0) --divisor;
  return divisor;
}

// std::complex's own product checks for infinities, which keeps loops from using vectors.
template <typename T>
std::complex<T> Times(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

template <typename T>
class Fourier {
 public:
  using C = std::complex<T>;

  Fourier(ThreadPool& pool, bool is_inverse) : pool_(pool), is_inverse_(is_inverse) {}

  // `from` may be `to`. Every result is multiplied by `scale`.
  void Transform(const C* from, C* to, const Lines& lines, T scale) const {
    if (!HasOnlyFactorsUpTo(kMaxFftRadix, lines.length)) return Convolve(from, to, lines, scale);
    const bool fills_vectors = 2 * lines.outer * lines.inner >= FftPanel<T>::kMaxLines;
    if (lines.length > (fills_vectors ? kMaxPanelLength : kMinSplitLength)) return Split(from, to, lines, scale);
    RunPanels(from, to, lines, 1, scale);
  }

  // The first length / 2 + 1 frequencies of each row.
  void RealToSpectrum(const T* from, C* to, int64_t rows, int64_t length) const {
    const int64_t half = length / 2;
    if (length % 2 != 0) {
      const Buffer whole(rows * length);
      ForEachRow(rows, length, [&](int64_t row) { std::copy_n(from + row * length, length, &whole[row * length]); });
      Transform(&whole[0], &whole[0], {rows, length, 1}, 1);
      return ForEachRow(rows, half, [&](int64_t row) {
        whole[row * length].imag(0);
        std::copy_n(&whole[row * length], half + 1, to + row * (half + 1));
      });
    }
    const Buffer pairs(rows * half);
    Transform(reinterpret_cast<const C*>(from), &pairs[0], {rows, half, 1}, 1);
    const FftTable<T> roots = RootsOfUnity<T>(length);
    ForEachRow(rows, length, [&](int64_t row) {
      const C* packed = &pairs[row * half];
      C* spectrum = to + row * (half + 1);
      spectrum[0] = packed[0].real() + packed[0].imag();
      spectrum[half] = packed[0].real() - packed[0].imag();
      Untangle(packed, spectrum, half, roots->data());
    });
  }

  // Ignores the imaginary parts that the spectrum of a real signal cannot have.
  void SpectrumToReal(const C* from, T* to, int64_t rows, int64_t length) const {
    const int64_t half = length / 2;
    if (length % 2 != 0) {
      const Buffer whole(rows * length);
      ForEachRow(rows, length, [&](int64_t row) {
        C* spectrum = &whole[row * length];
        std::copy_n(from + row * (half + 1), half + 1, spectrum);
        spectrum[0].imag(0);
        for (int64_t k = 1; k <= half; ++k) spectrum[length - k] = std::conj(spectrum[k]);
      });
      Transform(&whole[0], &whole[0], {rows, length, 1}, T{1} / length);
      return ForEachRow(rows, length, [&](int64_t row) {
        for (int64_t i = row * length; i < (row + 1) * length; ++i) to[i] = whole[i].real();
      });
    }
    C* pairs = reinterpret_cast<C*>(to);
    const FftTable<T> roots = RootsOfUnity<T>(length);
    ForEachRow(rows, length, [&](int64_t row) {
      const C* spectrum = from + row * (half + 1);
      C* packed = pairs + row * half;
      packed[0] = C(spectrum[0].real() + spectrum[half].real(), spectrum[0].real() - spectrum[half].real()) / T{2};
      Untangle(spectrum, packed, half, roots->data());
    });
    Transform(pairs, pairs, {rows, half, 1}, T{1} / half);
  }

 private:
  class Buffer {
   public:
    explicit Buffer(int64_t count) : memory_(count * sizeof(C)) {}
    C& operator[](int64_t i) const { return reinterpret_cast<C*>(memory_.address())[i]; }

   private:
    HostMemory memory_;
  };

  template <typename Body>
  void ForEachRow(int64_t rows, int64_t row_length, Body body) const {
    ParallelRanges(pool_, rows, rows * row_length * kCyclesPerElement, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) body(row);
    });
  }

  // The tables are for the forward transform, and the inverse takes their conjugates.
  C Directed(C factor) const { return {factor.real(), is_inverse_ ? -factor.imag() : factor.imag()}; }

  // Goes between the spectrum of a real signal and that of its even samples plus i times its odd ones.
  void Untangle(const C* from, C* to, int64_t half, const C* roots) const {
    for (int64_t k = 1; k <= half / 2; ++k) {
      const C mirrored = std::conj(from[half - k]);
      const C even = (from[k] + mirrored) * T{0.5};
      const C odd = Times((from[k] - mirrored) * T{0.5}, Directed({roots[k].imag(), -roots[k].real()}));
      to[k] = even + odd;
      to[half - k] = std::conj(even - odd);
    }
  }

  // Reads [outer, length, middle, inner], and writes [outer, middle, length, inner].
  void RunPanels(const C* from, C* to, const Lines& lines, int64_t middle, T scale) const {
    constexpr int64_t kWidth = FftPanel<T>::kMaxLines;
    const int64_t length = lines.length;
    const int64_t inner = lines.inner;
    const int64_t count = lines.outer * middle * inner;
    const FftTable<T> roots = RootsOfUnity<T>(length);
    const auto run = [&](int64_t begin, int64_t end) {
      FftPanel<T> panel{.length = length,
                        .roots = roots->data(),
                        .is_inverse = is_inverse_,
                        .scale = scale,
                        .from_step = middle * inner,
                        .to_step = inner,
                        .scratch = ThreadScratch(FftPanel<T>::ScratchBytes(length))};
      for (int64_t first = begin * kWidth; first < end * kWidth; first += kWidth) {
        panel.line_count = std::min(kWidth, count - first);
        for (int lane = 0; lane < panel.line_count; ++lane) {
          const int64_t line = first + lane;
          panel.from[lane] = from + line / panel.from_step * length * panel.from_step + line % panel.from_step;
          panel.to[lane] = to + line / inner * length * inner + line % inner;
        }
        TransformPanel(panel);
      }
    };
    ParallelRanges(pool_, CeilDiv(count, kWidth), count * length * kCyclesPerElement, run);
  }

  // to[o, j, i] = from[o, j, i] * factors[j] for j below `count`. The two arrays may differ in their middle dimension.
  void Multiply(const C* from, const Lines& from_lines, C* to, const Lines& to_lines, const FftTable<T>& factors,
                int64_t count) const {
    const int64_t inner = from_lines.inner;
    const int64_t total = from_lines.outer * count;
    ParallelRanges(pool_, total, total * inner, [&](int64_t begin, int64_t end) {
      for (int64_t outer = begin / count; outer * count < end; ++outer) {
        const C* source = from + outer * from_lines.length * inner;
        C* target = to + outer * to_lines.length * inner;
        const int64_t first = std::max<int64_t>(begin - outer * count, 0);
        const int64_t last = std::min(end - outer * count, count);
        for (int64_t j = first; j < last; ++j) {
          const C factor = Directed((*factors)[j]);
          for (int64_t i = j * inner; i < (j + 1) * inner; ++i) target[i] = Times(source[i], factor);
        }
      }
    });
  }

  void Split(const C* from, C* to, const Lines& lines, T scale) const {
    const int64_t rows = DivisorNearRoot(lines.length);
    const int64_t columns = lines.length / rows;
    const FftTable<T> twiddles = CachedFftTable<T>(FftTableKind::kSplitTwiddles, lines.length, [&] {
      std::vector<C> table(lines.length);
      for (int64_t i = 0; i < lines.length; ++i) table[i] = RootOfUnity((i / rows) * (i % rows), lines.length);
      return table;
    });
    const Buffer transposed(lines.size());
    RunPanels(from, &transposed[0], {lines.outer, rows, lines.inner}, columns, 1);
    Multiply(&transposed[0], lines, &transposed[0], lines, twiddles, lines.length);
    RunPanels(&transposed[0], to, {lines.outer, columns, rows * lines.inner}, 1, scale);
  }

  // Since jk = (j^2 + k^2 - (k - j)^2) / 2, the transform is a convolution between two multiplications by a chirp.
  void Convolve(const C* from, C* to, const Lines& lines, T scale) const {
    const int64_t length = lines.length;
    const Lines padded{lines.outer, ConvenientLength(2 * length - 1), lines.inner};
    const Fourier forward(pool_, false);
    const FftTable<T> chirp = CachedFftTable<T>(FftTableKind::kChirp, length, [&] {
      std::vector<C> table(length);
      for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
        table[k] = RootOfUnity(square, 2 * length);
      }
      return table;
    });
    // The kernel is symmetric, so the spectrum of its conjugate is the conjugate of its spectrum.
    const FftTable<T> kernel = CachedFftTable<T>(FftTableKind::kChirpSpectrum, length, [&] {
      std::vector<C> table(padded.length);
      for (int64_t k = 0; k < length; ++k)
        table[k] = table[(padded.length - k) % padded.length] = std::conj((*chirp)[k]);
      forward.Transform(table.data(), table.data(), {1, padded.length, 1}, T{1} / padded.length);
      return table;
    });

    const Buffer work(padded.size());
    std::fill_n(&work[0], padded.size(), C{0});
    Multiply(from, lines, &work[0], padded, chirp, length);
    forward.Transform(&work[0], &work[0], padded, 1);
    Multiply(&work[0], padded, &work[0], padded, kernel, padded.length);
    Fourier(pool_, true).Transform(&work[0], &work[0], padded, scale);
    Multiply(&work[0], padded, to, lines, chirp, length);
  }

  ThreadPool& pool_;
  bool is_inverse_;
};

template <typename T>
void Fft(const PrimitiveCall& call) {
  using C = std::complex<T>;
  const std::string& type = call.primitive.attributes.String("fft_type");
  const int64_t dimension = call.primitive.attributes.Int("dimension");
  const std::span<const int64_t> dims = call.operand_type(0).dims();
  const Lines lines{Product(dims.first(dimension)), call.primitive.attributes.Ints("fft_length")[0],
                    Product(dims.subspan(dimension + 1))};
  const bool is_inverse = type.starts_with('I');
  const Fourier<T> fourier(call.pool, is_inverse);
  if (type == "RFFT") return fourier.RealToSpectrum(call.Operand<T>(0), call.Result<C>(0), lines.outer, lines.length);
  if (type == "IRFFT") return fourier.SpectrumToReal(call.Operand<C>(0), call.Result<T>(0), lines.outer, lines.length);
  fourier.Transform(call.Operand<C>(0), call.Result<C>(0), lines, is_inverse ? T{1} / lines.length : 1);
}

}  // namespace

void RunFft(const PrimitiveCall& call) {
  PartType(call.operand_type(0).element()) == ElementType::kF32 ? Fft<float>(call) : Fft<double>(call);
}

}  // namespace berth::cpu
