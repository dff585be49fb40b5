// The innermost loops of every matrix product, for the best target of this CPU.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backends/cpu/simd/prefetcher.h"

namespace berth::cpu {

// A kernel takes a step of its prefetcher at the start of each run, and again after this much of the depth.
inline constexpr int64_t kPrefetchInterval = 32;

enum class TileUpdate { kOverwrite, kAdd, kSubtract };

// A few rows of A times a panel of B, into a tile of C that stays in registers meanwhile. All offsets are in elements.
//
// A is read where it lies, one element at a time, so its rows may be anywhere and its depth may come in runs. That is
// what lets a convolution be a matrix product without ever being unfolded.
template <typename T>
struct MatrixTile {
  const T* a;
  const int64_t* a_row_offsets;
  const int64_t* a_run_offsets;
  int64_t run_count;
  int64_t run_length;
  int64_t a_step;  // Within a run.

  const T* b;  // Each of its rows is contiguous, and readable to the end of its last vector.
  int64_t b_step;

  T* c;
  const int64_t* c_row_offsets;
  int64_t columns;
  TileUpdate update;

  T* b_copy = nullptr;  // Unless null, receives the rows of B, one after another in whole vectors.
  Prefetcher* prefetcher = nullptr;
};

struct ColumnRun {
  int64_t offset;
  int64_t length;
};

template <typename T>
struct MatrixKernels {
  static constexpr int kMaxRows = 8;
  static constexpr int kMaxVectors = 4;
  using Kernel = void (*)(const MatrixTile<T>&);

  int64_t lanes;
  int64_t panel_width;  // The most columns that a tile can have.
  // By the number of vectors in a row, less one: the most rows that a tile can have, and the kernel for each number of
  // rows, less one.
  std::array<int, kMaxVectors> tile_rows;
  std::array<std::array<Kernel, kMaxRows>, kMaxVectors> kernels;

  // Copies `rows` by `columns` elements with any strides into contiguous rows.
  void (*pack)(const T* from, int64_t row_stride, int64_t column_stride, T* to, int64_t to_row_stride, int64_t rows,
               int64_t columns);
  // The same for rows at any offsets, each made of the same runs of columns. It may write a vector past the last row.
  void (*pack_runs)(const T* from, std::span<const int64_t> row_offsets, std::span<const ColumnRun> runs,
                    int64_t column_stride, T* to, int64_t to_row_stride);
};

// For float, double and uint32_t.
template <typename T>
const MatrixKernels<T>& GetMatrixKernels();
template <>
const MatrixKernels<float>& GetMatrixKernels();
template <>
const MatrixKernels<double>& GetMatrixKernels();
template <>
const MatrixKernels<uint32_t>& GetMatrixKernels();

}  // namespace berth::cpu
