// The one matrix product that serves dot, batched dot, convolution and its gradients, and the linear algebra.
#pragma once

#include <cstdint>

#include "backends/cpu/products/product_axes.h"
#include "backends/cpu/simd/matrix_kernels.h"
#include "base/thread_pool.h"

namespace berth::cpu {

// C[batch, row, column] = sum over depth of A[batch, row, depth] * B[batch, depth, column], where each of the four may
// be made of several axes, outermost first. The columns must be contiguous in C.
struct ProductShape {
  ProductAxes batch;
  ProductAxes rows;
  ProductAxes columns;
  ProductAxes depth;
};

// The order of the additions depends on the shape alone, so the result is the same on any number of threads.
template <typename T>
class MatrixProduct {
 public:
  explicit MatrixProduct(ProductShape shape, TileUpdate update = TileUpdate::kOverwrite);

  void Run(const T* a, const T* b, T* c, ThreadPool& pool) const;

 private:
  class Worker;

  // How the result is cut into pieces of work.
  struct Cuts {
    int64_t block_rows;
    int64_t row_blocks;
    int64_t panel_groups;
  };

  void ChooseDepthBlocks();
  Cuts CutsFor(int thread_count) const;
  void AddPartialSums(const T* partial_sums, T* c, ThreadPool& pool) const;

  const MatrixKernels<T>& kernels_;
  ProductShape shape_;
  TileUpdate update_;
  int64_t batch_count_;
  int64_t row_count_;
  int64_t column_count_;
  int64_t panel_width_;
  int64_t panel_count_;

  // The depth is `run_count_` runs of evenly spaced elements of A, and is gone through in blocks: several whole runs,
  // or a part of one.
  int64_t run_count_ = 1;
  int64_t run_length_ = 1;
  int64_t runs_per_block_ = 1;
  int64_t blocks_per_run_ = 1;
  int64_t block_count_ = 1;
  int64_t block_depth_ = 1;  // Of the deepest block.
  // A deep product with a small result has too few tiles to share out, so its depth is cut into parts too.
  int64_t depth_parts_ = 1;
};

}  // namespace berth::cpu
