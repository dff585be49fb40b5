#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/products/product_axes.h"
#include "backends/cpu/simd/matrix_kernels.h"

namespace berth::cpu {

inline constexpr int64_t kMaxBlockDepth = 384;

// Copies blocks of an operand into panels, which have a contiguous row for each step of the depth. The operand's other
// direction, its rows for A and its columns for B, is called across.
template <typename T>
class Packer {
 public:
  Packer(const MatrixKernels<T>& kernels, const ProductAxes& depth, const ProductAxes& across, ProductStride stride)
      : kernels_(kernels),
        stride_(stride),
        depth_(Merged(depth, stride)),
        across_(Merged(across, stride)),
        depth_stride_(depth_.back().*stride),
        across_stride_(across_.back().*stride) {}

  // Of the innermost axes.
  int64_t depth_stride() const { return depth_stride_; }
  int64_t across_stride() const { return across_stride_; }

  // Chooses the block of the depth that the other methods work on.
  void SetDepth(int64_t first, int64_t count) {
    if (first == first_depth_ && count == depth_count_) return;
    first_depth_ = first;
    depth_count_ = count;
    has_offsets_ = false;
  }

  // Where the panel starts, if it can be read where it lies with its rows depth_stride() apart; or else null.
  const T* InPlace(const T* operand, int64_t first, int64_t count) const {
    if (depth_.size() != 1 || across_stride_ != 1 || !IsOneRun(first, count)) return nullptr;
    return operand + first_depth_ * depth_stride_ + OffsetAt(across_, stride_, first);
  }

  // May write a vector past the last row.
  void Pack(const T* operand, int64_t first, int64_t count, T* panel, int64_t width) {
    // Blocks that are long both ways are copied or transposed whole.
    if (IsOneRun(first, count) && depth_.back().extent >= std::min(depth_count_, kMinPackedBlock)) {
      const T* const start = operand + OffsetAt(across_, stride_, first);
      return ForEachRun(depth_, stride_, first_depth_, depth_count_, [&](int64_t row, int64_t offset, int64_t rows) {
        kernels_.pack(start + offset, depth_stride_, across_stride_, panel + row * width, width, rows, count);
      });
    }
    absl::InlinedVector<ColumnRun, 32> runs;
    ForEachRun(across_, stride_, first, count, [&](int64_t /*position*/, int64_t offset, int64_t length) {
      runs.push_back({offset, length});
    });
    if (!has_offsets_) FillOffsets(depth_, stride_, first_depth_, depth_count_, depth_offsets_.data());
    has_offsets_ = true;
    kernels_.pack_runs(operand, std::span(depth_offsets_).first(depth_count_), runs, across_stride_, panel, width);
  }

  // For the memory of a block, if the operand is a plain matrix. Prefetching does no harm where it overshoots.
  Prefetcher PrefetcherOf(const T* operand, int64_t first_depth, int64_t depth, int64_t first, int64_t count) const {
    if (depth_.size() != 1 || across_.size() != 1) return {};
    const T* const start = operand + first_depth * depth_stride_ + first * across_stride_;
    constexpr int64_t kSize = sizeof(T);
    if (across_stride_ == 1) return {start, depth, count * kSize, depth_stride_ * kSize};
    return depth_stride_ == 1 ? Prefetcher(start, count, depth * kSize, across_stride_ * kSize) : Prefetcher();
  }

 private:
  static constexpr int64_t kMinPackedBlock = 8;

  bool IsOneRun(int64_t first, int64_t count) const {
    return across_.size() == 1 || first % across_.back().extent + count <= across_.back().extent;
  }

  const MatrixKernels<T>& kernels_;
  const ProductStride stride_;
  const ProductAxes depth_;
  const ProductAxes across_;
  const int64_t depth_stride_;
  const int64_t across_stride_;

  int64_t first_depth_ = 0;
  int64_t depth_count_ = 0;
  bool has_offsets_ = false;
  std::array<int64_t, kMaxBlockDepth> depth_offsets_;
};

}  // namespace berth::cpu
