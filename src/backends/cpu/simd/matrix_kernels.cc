#include "backends/cpu/simd/matrix_kernels.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/matrix_kernels.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/copy-inl.h"

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

// A tile's sums, one row of B and one element of A must all fit in the vector registers.
constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr int kVectorsPerRow = kHas32Registers ? 4 : 2;
constexpr int TileRows(int vectors) { return vectors == kVectorsPerRow ? 6 : 8; }

template <class V>
HWY_INLINE V AddProduct(V a, V b, V sum) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::MulAdd(a, b, sum);
  } else {
    return hn::Add(hn::Mul(a, b), sum);
  }
}

template <typename T, int kRows, int kVectors>
void MultiplyTile(const MatrixTile<T>& tile) {
  const hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  constexpr int64_t kStep = kLanes<decltype(d)>;

  V sums[kRows][kVectors];
  const T* a_rows[kRows];
  HWY_UNROLL(8)
  for (int row = 0; row < kRows; ++row) {
    a_rows[row] = tile.a + tile.a_row_offsets[row];
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      sums[row][v] = hn::Zero(d);
      if (v * kStep * sizeof(T) % kVectorBytes == 0)
        __builtin_prefetch(tile.c + tile.c_row_offsets[row] + v * kStep, 1);
    }
  }

  const T* b = tile.b;
  T* b_copy = tile.b_copy;
  const int64_t a_step = tile.a_step;
  const int64_t b_step = tile.b_step;
  int64_t k = 0;
  const auto add_products = [&]<bool kCopiesB>(int64_t count) HWY_ATTR __attribute__((always_inline)) {
    for (; count > 0; --count, k += a_step, b += b_step) {
      V b_row[kVectors];
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) {
        b_row[v] = hn::LoadU(d, b + v * kStep);
        if constexpr (kCopiesB) hn::Store(b_row[v], d, std::exchange(b_copy, b_copy + kStep));
      }
      HWY_UNROLL(8)
      for (int row = 0; row < kRows; ++row) {
        const V a = hn::Set(d, a_rows[row][k]);
        HWY_UNROLL(4)
        for (int v = 0; v < kVectors; ++v) sums[row][v] = AddProduct(a, b_row[v], sums[row][v]);
      }
    }
  };
  const int64_t interval = tile.prefetcher == nullptr ? tile.run_length : kPrefetchInterval;
  for (int64_t run = 0; run < tile.run_count; ++run) {
    k = tile.a_run_offsets[run];
    for (int64_t remaining = tile.run_length; remaining > 0; remaining -= interval) {
      if (tile.prefetcher != nullptr) tile.prefetcher->Step();
      const int64_t count = std::min(remaining, interval);
      b_copy == nullptr ? add_products.template operator()<false>(count)
                        : add_products.template operator()<true>(count);
    }
  }

  T* c_rows[kRows];
  HWY_UNROLL(8)
  for (int row = 0; row < kRows; ++row) c_rows[row] = tile.c + tile.c_row_offsets[row];
  if (tile.update != TileUpdate::kOverwrite) {
    const V sign = hn::Set(d, static_cast<T>(tile.update == TileUpdate::kSubtract ? -1 : 1));
    HWY_UNROLL(8)
    for (int row = 0; row < kRows; ++row) {
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) {
        sums[row][v] = AddProduct(sign, sums[row][v], hn::LoadU(d, c_rows[row] + v * kStep));
      }
    }
  }
  constexpr int kLast = kVectors - 1;
  const int64_t last_lanes = tile.columns - kLast * kStep;
  HWY_UNROLL(8)
  for (int row = 0; row < kRows; ++row) {
    HWY_UNROLL(4)
    for (int v = 0; v < kLast; ++v) hn::StoreU(sums[row][v], d, c_rows[row] + v * kStep);
    if (HWY_LIKELY(last_lanes == kStep)) {
      hn::StoreU(sums[row][kLast], d, c_rows[row] + kLast * kStep);
    } else {
      StoreFirst(sums[row][kLast], d, c_rows[row] + kLast * kStep, last_lanes);
    }
  }
}

template <typename T>
void Pack(const T* from, int64_t row_stride, int64_t column_stride, T* to, int64_t to_row_stride, int64_t rows,
          int64_t columns) {
  CopyBlock<T>({from, row_stride, column_stride}, {to, to_row_stride, 1}, rows, columns);
}

// Whole vectors are written, and what spills over a run is put right by the next.
template <typename T>
void PackRuns(const T* from, std::span<const int64_t> row_offsets, std::span<const ColumnRun> runs,
              int64_t column_stride, T* to, int64_t to_row_stride) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kStep = kLanes<decltype(d)>;
  for (const int64_t row_offset : row_offsets) {
    T* out = std::exchange(to, to + to_row_stride);
    for (const auto [offset, length] : runs) {
      const T* const in = from + row_offset + offset;
      if (column_stride == 1) {
        for (int64_t i = 0; i < length; i += kStep) hn::StoreU(hn::LoadU(d, in + i), d, out + i);
      } else {
        for (int64_t i = 0; i < length; ++i) out[i] = in[i * column_stride];
      }
      out += length;
    }
  }
}

template <typename T, int kVectors = 1, int kRows = 1>
void AddKernels(MatrixKernels<T>& kernels) {
  kernels.tile_rows[kVectors - 1] = kRows;
  kernels.kernels[kVectors - 1][kRows - 1] = MultiplyTile<T, kRows, kVectors>;
  if constexpr (kRows < TileRows(kVectors)) {
    AddKernels<T, kVectors, kRows + 1>(kernels);
  } else if constexpr (kVectors < kVectorsPerRow) {
    AddKernels<T, kVectors + 1>(kernels);
  }
}

template <typename T>
const MatrixKernels<T>* KernelsOfType() {
  static const MatrixKernels<T> kernels = [] {
    constexpr int64_t kStep = kLanes<hn::ScalableTag<T>>;
    MatrixKernels<T> table{
        .lanes = kStep, .panel_width = kStep * kVectorsPerRow, .pack = Pack<T>, .pack_runs = PackRuns<T>};
    AddKernels(table);
    return table;
  }();
  return &kernels;
}

}  // namespace

const MatrixKernels<float>* FloatMatrixKernels() { return KernelsOfType<float>(); }
const MatrixKernels<double>* DoubleMatrixKernels() { return KernelsOfType<double>(); }
const MatrixKernels<uint32_t>* IntegerMatrixKernels() { return KernelsOfType<uint32_t>(); }

}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(FloatMatrixKernels);
HWY_EXPORT(DoubleMatrixKernels);
HWY_EXPORT(IntegerMatrixKernels);

template <>
const MatrixKernels<float>& GetMatrixKernels() {
  return *HWY_DYNAMIC_DISPATCH(FloatMatrixKernels)();
}

template <>
const MatrixKernels<double>& GetMatrixKernels() {
  return *HWY_DYNAMIC_DISPATCH(DoubleMatrixKernels)();
}

template <>
const MatrixKernels<uint32_t>& GetMatrixKernels() {
  return *HWY_DYNAMIC_DISPATCH(IntegerMatrixKernels)();
}

}  // namespace berth::cpu
#endif
