// Copying a block of rows and columns between any two layouts, for tiles and for the packing of matrices.
#if defined(BERTH_SIMD_COPY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BERTH_SIMD_COPY_INL_H
#undef BERTH_SIMD_COPY_INL_H
#else
#define BERTH_SIMD_COPY_INL_H
#endif

#include <algorithm>

#include "backends/cpu/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {

// Strides are in elements.
template <typename T>
struct Block {
  T* start;
  int64_t row_stride;
  int64_t column_stride;

  HWY_INLINE T* At(int64_t row, int64_t column) const { return start + row * row_stride + column * column_stride; }
  HWY_INLINE Block From(int64_t row, int64_t column) const { return {At(row, column), row_stride, column_stride}; }
  HWY_INLINE Block Transposed() const { return {start, column_stride, row_stride}; }
};

template <typename T>
HWY_INLINE void CopyRow(const T* from, T* to, int64_t count) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kStep = kLanes<decltype(d)>;
  int64_t i = 0;
  for (; i + kStep <= count; i += kStep) hn::StoreU(hn::LoadU(d, from + i), d, to + i);
  if (i < count) StoreFirst(hn::LoadU(d, from + i), d, to + i, count - i);
}

template <typename T>
HWY_INLINE void FillRow(T value, T* to, int64_t count) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kStep = kLanes<decltype(d)>;
  int64_t i = 0;
  for (; i + kStep <= count; i += kStep) hn::StoreU(hn::Set(d, value), d, to + i);
  if (i < count) StoreFirst(hn::Set(d, value), d, to + i, count - i);
}

template <typename T>
HWY_INLINE void CopyElements(Block<const T> from, Block<T> to, int64_t rows, int64_t columns) {
  // Loads go in batches, ahead of the stores that a core might otherwise make them wait for.
  constexpr int kBatch = 8;
  for (int64_t row = 0; row < rows; ++row) {
    int64_t column = 0;
    for (; column + kBatch <= columns; column += kBatch) {
      T batch[kBatch];
      HWY_UNROLL(8)
      for (int i = 0; i < kBatch; ++i) batch[i] = *from.At(row, column + i);
      HWY_UNROLL(8)
      for (int i = 0; i < kBatch; ++i) *to.At(row, column + i) = batch[i];
    }
    for (; column < columns; ++column) *to.At(row, column) = *from.At(row, column);
  }
}

// A vector whose 16-byte blocks are `stride` elements apart in memory.
template <class D>
HWY_INLINE hn::Vec<D> LoadBlocks(D d, const hn::TFromD<D>* from, int64_t stride) {
  constexpr int64_t kBlocks = kLanes<D> * sizeof(*from) / 16;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, LoadBlocks(half, from + kBlocks / 2 * stride, stride), LoadBlocks(half, from, stride));
  }
}

// As many rows as there are elements in 16 bytes, each one vector long. Shuffles are quick only inside 16-byte blocks,
// so the loads do the rest.
template <typename T>
HWY_INLINE void TransposeVectors(Block<const T> from, Block<T> to) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kSide = 16 / sizeof(T);
  hn::Vec<decltype(d)> v[kSide];
  HWY_UNROLL(4)
  for (int i = 0; i < kSide; ++i) v[i] = LoadBlocks(d, from.At(0, i), kSide * from.column_stride);
  if constexpr (kSide == 4) {
    const auto low = hn::InterleaveLower(d, v[0], v[2]);
    const auto high = hn::InterleaveUpper(d, v[0], v[2]);
    v[0] = low;
    v[2] = high;
    const auto odd_low = hn::InterleaveLower(d, v[1], v[3]);
    v[3] = hn::InterleaveUpper(d, v[1], v[3]);
    v[1] = odd_low;
  }
  HWY_UNROLL(2)
  for (int i = 0; i < kSide; i += 2) {
    hn::StoreU(hn::InterleaveLower(d, v[i], v[i + 1]), d, to.At(i, 0));
    hn::StoreU(hn::InterleaveUpper(d, v[i], v[i + 1]), d, to.At(i + 1, 0));
  }
}

// From contiguous columns to contiguous rows.
template <typename T>
void TransposeBlock(Block<const T> from, Block<T> to, int64_t rows, int64_t columns) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kStep = kLanes<decltype(d)>;
  constexpr int64_t kSide = 16 / sizeof(T);
  const int64_t whole_rows = rows - rows % kSide;
  const int64_t whole_columns = columns - columns % kStep;
  // A band is as high as a cache line is long, so each line that is read is finished with at once.
  constexpr int64_t kBand = 64 / sizeof(T);
  for (int64_t band = 0; band < whole_rows; band += kBand) {
    for (int64_t column = 0; column < whole_columns; column += kStep) {
      for (int64_t row = band; row < std::min(band + kBand, whole_rows); row += kSide) {
        TransposeVectors(from.From(row, column), to.From(row, column));
      }
    }
  }
  CopyElements(from.From(whole_rows, 0), to.From(whole_rows, 0), rows - whole_rows, whole_columns);
  if (whole_columns < columns) {
    CopyElements(from.From(0, whole_columns), to.From(0, whole_columns), rows, columns - whole_columns);
  }
}

template <int kCount, typename T, class V>
HWY_INLINE void LoadInterleaved(const T* from, V* v) {
  const hn::ScalableTag<T> d;
  if constexpr (kCount == 2) hn::LoadInterleaved2(d, from, v[0], v[1]);
  if constexpr (kCount == 3) hn::LoadInterleaved3(d, from, v[0], v[1], v[2]);
  if constexpr (kCount == 4) hn::LoadInterleaved4(d, from, v[0], v[1], v[2], v[3]);
}

// Every second, third or fourth element of a row.
template <int kStride, typename T>
void CopyEvery(Block<const T> from, Block<T> to, int64_t rows, int64_t columns) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kStep = kLanes<decltype(d)>;
  const int64_t whole_columns = columns - columns % kStep;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < whole_columns; column += kStep) {
      hn::Vec<decltype(d)> v[kStride];
      LoadInterleaved<kStride>(from.At(row, column), v);
      hn::StoreU(v[0], d, to.At(row, column));
    }
  }
  CopyElements(from.From(0, whole_columns), to.From(0, whole_columns), rows, columns - whole_columns);
}

template <typename T>
void CopyReversed(Block<const T> from, Block<T> to, int64_t rows, int64_t columns) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kStep = kLanes<decltype(d)>;
  int64_t whole_columns = 0;
  if constexpr (sizeof(T) > 1) {
    whole_columns = columns - columns % kStep;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < whole_columns; column += kStep) {
        hn::StoreU(hn::Reverse(d, hn::LoadU(d, from.At(row, column + kStep - 1))), d, to.At(row, column));
      }
    }
  }
  CopyElements(from.From(0, whole_columns), to.From(0, whole_columns), rows, columns - whole_columns);
}

// Two, three or four contiguous rows become one, with their elements in turn.
template <int kRows, typename T>
HWY_INLINE void Interleave(const std::array<const T*, kRows>& rows, T* to, int64_t columns) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kStep = kLanes<decltype(d)>;
  int64_t column = 0;
  for (; column + kStep <= columns; column += kStep) {
    const auto row = [&](int i) HWY_ATTR { return hn::LoadU(d, rows[i] + column); };
    if constexpr (kRows == 2) hn::StoreInterleaved2(row(0), row(1), d, to + column * kRows);
    if constexpr (kRows == 3) hn::StoreInterleaved3(row(0), row(1), row(2), d, to + column * kRows);
    if constexpr (kRows == 4) hn::StoreInterleaved4(row(0), row(1), row(2), row(3), d, to + column * kRows);
  }
  for (; column < columns; ++column) {
    for (int i = 0; i < kRows; ++i) to[column * kRows + i] = rows[i][column];
  }
}

template <int kRows, typename T>
void InterleaveBlock(Block<const T> from, T* to, int64_t columns) {
  std::array<const T*, kRows> rows;
  for (int i = 0; i < kRows; ++i) rows[i] = from.At(i, 0);
  Interleave<kRows>(rows, to, columns);
}

// The reverse.
template <int kRows, typename T>
void Deinterleave(const T* from, Block<T> to, int64_t columns) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kStep = kLanes<decltype(d)>;
  int64_t column = 0;
  for (; column + kStep <= columns; column += kStep) {
    hn::Vec<decltype(d)> v[kRows];
    LoadInterleaved<kRows>(from + column * kRows, v);
    HWY_UNROLL(4)
    for (int i = 0; i < kRows; ++i) hn::StoreU(v[i], d, to.At(i, column));
  }
  CopyElements<T>({from + column * kRows, 1, kRows}, to.From(0, column), kRows, columns - column);
}

template <typename T>
HWY_INLINE void CopyBlock(Block<const T> from, Block<T> to, int64_t rows, int64_t columns) {
  // Vectors go along the rows that are written, unless those are too short to fill one.
  const bool has_short_rows = columns <= kMaxInterleaved && rows >= kVectorBytes;
  if (has_short_rows || (to.column_stride > kMaxInterleaved && to.row_stride == 1 && rows >= 4)) {
    from = from.Transposed();
    to = to.Transposed();
    std::swap(rows, columns);
  }
  if (to.column_stride == 1) {
    if (from.column_stride == 1) {
      for (int64_t row = 0; row < rows; ++row) CopyRow(from.At(row, 0), to.At(row, 0), columns);
      return;
    }
    if (from.column_stride == 0) {
      for (int64_t row = 0; row < rows; ++row) FillRow(*from.At(row, 0), to.At(row, 0), columns);
      return;
    }
    if (from.row_stride == 1 && from.column_stride == rows) {
      if (rows == 2) return Deinterleave<2>(from.start, to, columns);
      if (rows == 3) return Deinterleave<3>(from.start, to, columns);
      if (rows == 4) return Deinterleave<4>(from.start, to, columns);
    }
    if constexpr (sizeof(T) >= 4) {
      if (from.row_stride == 1 && rows * sizeof(T) >= 16) return TransposeBlock(from, to, rows, columns);
    }
    if (from.column_stride == -1) return CopyReversed(from, to, rows, columns);
    if (from.column_stride == 2) return CopyEvery<2>(from, to, rows, columns);
    if (from.column_stride == 3) return CopyEvery<3>(from, to, rows, columns);
    if (from.column_stride == 4) return CopyEvery<4>(from, to, rows, columns);
  }
  if (from.column_stride == 1 && to.row_stride == 1 && to.column_stride == rows) {
    if (rows == 2) return InterleaveBlock<2>(from, to.start, columns);
    if (rows == 3) return InterleaveBlock<3>(from, to.start, columns);
    if (rows == 4) return InterleaveBlock<4>(from, to.start, columns);
  }
  CopyElements(from, to, rows, columns);
}

}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
