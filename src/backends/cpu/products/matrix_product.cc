// A piece of work is a block of rows times one panel of columns. For each block of the depth, the panel of B is packed
// and then stays in the cache while the rows of A stream past it.
#include "backends/cpu/products/matrix_product.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <span>

#include "backends/cpu/host_memory.h"
#include "backends/cpu/task.h"
#include "base/math.h"

namespace berth::cpu {
namespace {

// A packed panel of this size stays in the first-level cache, or streams from the second without a stall.
constexpr int64_t kPanelBytes = 48 << 10;
constexpr int64_t kMaxBlockDepth = 512;
constexpr int64_t kMaxBlockRows = 1056;  // A multiple of every tile height.
// Packing a panel costs as much as multiplying a few rows by it, so a block of rows is not made smaller than this...
constexpr int64_t kMinBlockRows = 48;
// ...and with no more rows than this, a panel that has contiguous rows is read where it lies.
constexpr int64_t kMaxRowsWithoutPacking = 24;
// Each thread that takes this many rows can afford to pack all of B for itself.
constexpr int64_t kRowsWorthRepacking = 256;
constexpr int64_t kMinPackedBlock = 8;
constexpr int64_t kMaxDepthParts = 16;

using Stride = int64_t ProductAxis::*;

int64_t CountOf(std::span<const ProductAxis> axes) {
  int64_t count = 1;
  for (const ProductAxis& axis : axes) count *= axis.extent;
  return count;
}

int64_t OffsetAt(std::span<const ProductAxis> axes, Stride stride, int64_t index) {
  int64_t offset = 0;
  for (size_t i = axes.size(); i-- > 1;) {
    offset += index % axes[i].extent * (axes[i].*stride);
    index /= axes[i].extent;
  }
  return axes.empty() ? 0 : offset + index * (axes[0].*stride);
}

// Cuts [first, first + count) where the innermost axis starts over. Calls `visit(position, offset, length)` for each
// run, with the position counted from `first`.
template <typename Visit>
void ForEachRun(std::span<const ProductAxis> axes, Stride stride, int64_t first, int64_t count, Visit visit) {
  if (axes.size() == 1) return visit(0, first * (axes[0].*stride), count);
  const int64_t extent = axes.back().extent;
  for (int64_t position = 0; position < count;) {
    const int64_t length = std::min(extent - (first + position) % extent, count - position);
    visit(position, OffsetAt(axes, stride, first + position), length);
    position += length;
  }
}

void FillOffsets(std::span<const ProductAxis> axes, Stride stride, int64_t first, int64_t count, int64_t* offsets) {
  const int64_t step = axes.back().*stride;
  ForEachRun(axes, stride, first, count, [&](int64_t position, int64_t offset, int64_t length) {
    for (int64_t i = 0; i < length; ++i) offsets[position + i] = offset + i * step;
  });
}

// How many of the innermost axes are evenly spaced as one.
size_t EvenAxes(std::span<const ProductAxis> axes, Stride stride) {
  size_t count = 1;
  for (size_t i = axes.size() - 1; i > 0 && axes[i - 1].*stride == axes[i].*stride * axes[i].extent; --i) ++count;
  return count;
}

// The same offsets in one matrix, from as few axes as can give them.
ProductAxes Merged(const ProductAxes& axes, Stride stride) {
  ProductAxes merged;
  for (std::span<const ProductAxis> rest = axes; !rest.empty();) {
    const size_t even = EvenAxes(rest, stride);
    ProductAxis axis = rest.back();
    axis.extent = CountOf(rest.last(even));
    merged.insert(merged.begin(), axis);
    rest = rest.first(rest.size() - even);
  }
  return merged;
}

}  // namespace

// What one thread needs while it works through its pieces.
template <typename T>
class MatrixProduct<T>::Worker {
 public:
  explicit Worker(const MatrixProduct& product)
      : product_(product),
        shape_(product.shape_),
        b_depth_(Merged(shape_.depth, &ProductAxis::b)),
        b_columns_(Merged(shape_.columns, &ProductAxis::b)),
        panel_(reinterpret_cast<T*>(ThreadScratch(2 * kPanelBytes))) {}

  // With `dense_c`, the result is a plain matrix, and not laid out as the shape says.
  void SetRows(int64_t first, int64_t count, bool dense_c) {
    if (first == first_row_ && count == row_count_) return;
    first_row_ = first;
    row_count_ = count;
    FillOffsets(shape_.rows, &ProductAxis::a, first, count, a_row_offsets_.data());
    const ProductAxes dense_rows = {{.extent = product_.row_count_, .c = product_.column_count_}};
    FillOffsets(dense_c ? dense_rows : shape_.rows, &ProductAxis::c, first, count, c_row_offsets_.data());
  }

  void Multiply(const T* a, const T* b, T* c, int64_t panel, int64_t first_block, int64_t end_block,
                TileUpdate update) {
    const int64_t first_column = panel * product_.panel_width_;
    MatrixTile<T> tile{.a = a, .a_run_offsets = a_run_offsets_.data(), .a_step = shape_.depth.back().a};
    tile.c = c + first_column;
    tile.columns = std::min(product_.panel_width_, product_.column_count_ - first_column);
    tile.update = update;
    for (int64_t block = first_block; block < end_block; ++block) {
      const int64_t first_depth = SetDepthBlock(block, tile);
      SetPanel(b, first_depth, first_column, tile);
      PlanPrefetch(b, first_depth, first_column, tile);
      MultiplyRows(tile);
      if (tile.update == TileUpdate::kOverwrite) tile.update = TileUpdate::kAdd;
    }
  }

 private:
  // Returns where in the depth the block starts.
  int64_t SetDepthBlock(int64_t block, MatrixTile<T>& tile) {
    const int64_t run_length = product_.run_length_;
    const int64_t first_run = block / product_.blocks_per_run_ * product_.runs_per_block_;
    const int64_t part = block % product_.blocks_per_run_;
    const int64_t begin = run_length * part / product_.blocks_per_run_;
    tile.run_count = std::min(product_.runs_per_block_, product_.run_count_ - first_run);
    tile.run_length = run_length * (part + 1) / product_.blocks_per_run_ - begin;
    for (int64_t run = 0; run < tile.run_count; ++run) {
      a_run_offsets_[run] = OffsetAt(shape_.depth, &ProductAxis::a, (first_run + run) * run_length + begin);
    }
    return first_run * run_length + begin;
  }

  void SetPanel(const T* b, int64_t first_depth, int64_t first_column, MatrixTile<T>& tile) {
    const int64_t depth_stride = b_depth_.back().b;
    const int64_t column_stride = b_columns_.back().b;
    const int64_t width = RoundUp(tile.columns, product_.kernels_.lanes);
    const bool is_plain = b_depth_.size() == 1 && b_columns_.size() == 1 && column_stride == 1;
    if (is_plain && (row_count_ <= kMaxRowsWithoutPacking || depth_stride == width)) {
      tile.b = b + first_depth * depth_stride + first_column;
      tile.b_step = depth_stride;
      return;
    }
    tile.b = panel_;
    tile.b_step = width;
    const int64_t depth = tile.run_count * tile.run_length;
    absl::InlinedVector<ColumnRun, 32> runs;
    ForEachRun(b_columns_, &ProductAxis::b, first_column, tile.columns,
               [&](int64_t /*position*/, int64_t offset, int64_t length) {
                 runs.push_back({offset, length});
               });
    // Blocks that are long both ways are copied or transposed whole.
    if (runs.size() == 1 && b_depth_.back().extent >= std::min(depth, kMinPackedBlock)) {
      return ForEachRun(b_depth_, &ProductAxis::b, first_depth, depth, [&](int64_t row, int64_t offset, int64_t rows) {
        product_.kernels_.pack(b + offset + runs[0].offset, depth_stride, column_stride, panel_ + row * width, width,
                               rows, tile.columns);
      });
    }
    std::array<int64_t, kMaxBlockDepth> row_offsets;
    FillOffsets(b_depth_, &ProductAxis::b, first_depth, depth, row_offsets.data());
    product_.kernels_.pack_runs(b, std::span(row_offsets).first(depth), runs, column_stride, panel_, width);
  }

  // Weights come from main memory, and packing would wait for every line of them. So the block that is packed next is
  // asked for a little at a time, between the tiles of this one.
  void PlanPrefetch(const T* b, int64_t first_depth, int64_t first_column, const MatrixTile<T>& tile) {
    ahead_.remaining = 0;
    if (tile.b != panel_ || b_depth_.size() != 1 || b_columns_.size() != 1) return;
    const int64_t depth = tile.run_count * tile.run_length;
    const int64_t depth_stride = b_depth_[0].b;
    const int64_t column_stride = b_columns_[0].b;
    const bool is_last_block = first_depth + depth == b_depth_[0].extent;
    const T* next = is_last_block ? b + (first_column + tile.columns) * column_stride
                                  : b + (first_depth + depth) * depth_stride + first_column * column_stride;
    if (column_stride == 1) ahead_ = {next, depth_stride, tile.columns, depth};
    if (depth_stride == 1) ahead_ = {next, column_stride, depth, tile.columns};
  }

  void Prefetch(int64_t strips) {
    constexpr int64_t kLine = kAlignment / sizeof(T);
    for (; strips > 0 && ahead_.remaining > 0; --strips, --ahead_.remaining, ahead_.start += ahead_.stride) {
      for (int64_t i = 0; i < ahead_.length; i += kLine) __builtin_prefetch(ahead_.start + i, 0, 2);
    }
  }

  void MultiplyRows(MatrixTile<T>& tile) {
    const MatrixKernels<T>& kernels = product_.kernels_;
    const int64_t vectors = CeilDiv(tile.columns, kernels.lanes);
    const int64_t full_height = kernels.tile_rows[vectors - 1];
    const int64_t strips_per_tile = CeilDiv(ahead_.remaining * full_height, row_count_);
    for (int64_t row = 0; row < row_count_;) {
      Prefetch(strips_per_tile);
      // A tile of one or two rows would wait on its own sums, so the last two tiles share what is left.
      const int64_t remaining = row_count_ - row;
      int64_t height = std::min(remaining, full_height);
      if (remaining > full_height && remaining < 2 * full_height) height = CeilDiv(remaining, 2);
      tile.a_row_offsets = &a_row_offsets_[row];
      tile.c_row_offsets = &c_row_offsets_[row];
      kernels.kernels[vectors - 1][height - 1](tile);
      row += height;
    }
  }

  const MatrixProduct& product_;
  const ProductShape& shape_;
  const ProductAxes b_depth_;
  const ProductAxes b_columns_;
  T* const panel_;
  // Contiguous strips of B that are still to be prefetched.
  struct {
    const T* start;
    int64_t stride;
    int64_t length;
    int64_t remaining;
  } ahead_ = {};
  int64_t first_row_ = -1;
  int64_t row_count_ = 0;
  std::array<int64_t, kMaxBlockRows> a_row_offsets_;
  std::array<int64_t, kMaxBlockRows> c_row_offsets_;
  std::array<int64_t, kMaxBlockDepth> a_run_offsets_;
};

template <typename T>
MatrixProduct<T>::MatrixProduct(ProductShape shape, TileUpdate update)
    : kernels_(GetMatrixKernels<T>()),
      shape_(std::move(shape)),
      update_(update),
      batch_count_(CountOf(shape_.batch)),
      row_count_(CountOf(shape_.rows)),
      column_count_(CountOf(shape_.columns)) {
  for (ProductAxes* axes : {&shape_.rows, &shape_.columns, &shape_.depth}) {
    if (axes->empty()) axes->push_back({1});
  }
  panel_count_ = CeilDiv(column_count_, kernels_.panel_width);
  panel_width_ = RoundUp(CeilDiv(column_count_, panel_count_), kernels_.lanes);
  ChooseDepthBlocks();
}

template <typename T>
void MatrixProduct<T>::ChooseDepthBlocks() {
  const int64_t depth = CountOf(shape_.depth);
  const int64_t block_depth = std::min<int64_t>(kPanelBytes / (panel_width_ * sizeof(T)), kMaxBlockDepth);
  run_length_ = CountOf(std::span(shape_.depth).last(EvenAxes(shape_.depth, &ProductAxis::a)));
  run_count_ = depth / run_length_;
  blocks_per_run_ = CeilDiv(run_length_, block_depth);
  runs_per_block_ = CeilDiv(run_count_, CeilDiv(run_count_, std::max<int64_t>(block_depth / run_length_, 1)));
  block_count_ = CeilDiv(run_count_, runs_per_block_) * blocks_per_run_;

  if (update_ != TileUpdate::kOverwrite) return;
  const int64_t pieces = batch_count_ * panel_count_ * CeilDiv(row_count_, 4 * kMinBlockRows);
  int64_t parts = pieces < kMaxDepthParts / 2 ? block_count_ / 4 : 1;
  // The gradient of a layer's weights is summed over the batch, each half of which one core made and still holds.
  const bool sums_over_batch = batch_count_ == 1 && shape_.depth.back().a != 1 &&
                               (row_count_ + column_count_) * depth >= 4 * row_count_ * column_count_;
  if (sums_over_batch && block_count_ >= 4) parts = std::max<int64_t>(parts, 2);
  depth_parts_ = static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(parts, 1, kMaxDepthParts)));
}

template <typename T>
void MatrixProduct<T>::Run(const T* a, const T* b, T* c, ThreadPool& pool) const {
  const int64_t matrix_size = row_count_ * column_count_;
  const bool has_parts = depth_parts_ > 1;
  std::optional<HostMemory> partial_sums;
  if (has_parts) partial_sums.emplace(depth_parts_ * batch_count_ * matrix_size * sizeof(T));

  // Rows are cut further while that evens out the threads' shares.
  const int64_t other_pieces = depth_parts_ * batch_count_ * panel_count_;
  int64_t row_blocks = CeilDiv(row_count_, kMaxBlockRows);
  // The kernels before and after share out the rows. Doing the same leaves a tall matrix in the caches that it is in.
  if (depth_parts_ * batch_count_ == 1 &&
      row_count_ >= std::min(column_count_, kRowsWorthRepacking * pool.thread_count())) {
    row_blocks = std::max(row_blocks, std::min(RoundUp(row_blocks, pool.thread_count()), row_count_ / kMinBlockRows));
  }
  const auto is_uneven = [&] {
    const int64_t pieces = other_pieces * row_blocks;
    return pieces % pool.thread_count() != 0 && pieces < 8 * pool.thread_count();
  };
  while (is_uneven() && row_count_ / (row_blocks + 1) >= kMinBlockRows) ++row_blocks;
  const int64_t block_rows =
      RoundUp(CeilDiv(row_count_, row_blocks), kernels_.tile_rows[panel_width_ / kernels_.lanes - 1]);
  row_blocks = CeilDiv(row_count_, block_rows);

  const int64_t multiplications = batch_count_ * row_count_ * panel_count_ * panel_width_ * run_count_ * run_length_;
  ParallelRanges(
      pool, other_pieces * row_blocks, multiplications / (2 * kernels_.lanes), [&](int64_t begin, int64_t end) {
        Worker worker(*this);
        for (int64_t piece = begin; piece < end; ++piece) {
          const int64_t panel = piece % panel_count_;
          const int64_t first_row = piece / panel_count_ % row_blocks * block_rows;
          const int64_t matrix = piece / (panel_count_ * row_blocks);
          const int64_t batch = matrix % batch_count_;
          const int64_t part = matrix / batch_count_;
          T* const result = has_parts ? reinterpret_cast<T*>(partial_sums->address()) + matrix * matrix_size
                                      : c + OffsetAt(shape_.batch, &ProductAxis::c, batch);
          worker.SetRows(first_row, std::min(block_rows, row_count_ - first_row), has_parts);
          worker.Multiply(a + OffsetAt(shape_.batch, &ProductAxis::a, batch),
                          b + OffsetAt(shape_.batch, &ProductAxis::b, batch), result, panel,
                          block_count_ * part / depth_parts_, block_count_ * (part + 1) / depth_parts_, update_);
        }
      });
  if (has_parts) AddPartialSums(reinterpret_cast<const T*>(partial_sums->address()), c, pool);
}

// A sum of rows is a product with a row of ones.
template <typename T>
void MatrixProduct<T>::AddPartialSums(const T* partial_sums, T* c, ThreadPool& pool) const {
  static constexpr T kOne = 1;
  static constexpr int64_t kNoOffset = 0;
  const int64_t rows = batch_count_ * row_count_;
  const int64_t cycles = 2 * depth_parts_ * rows * column_count_ / kernels_.lanes;
  ParallelRanges(pool, rows, cycles, [&](int64_t begin, int64_t end) {
    MatrixTile<T> tile{.a = &kOne, .a_row_offsets = &kNoOffset, .a_run_offsets = &kNoOffset, .run_count = 1};
    tile.run_length = depth_parts_;
    tile.b_step = rows * column_count_;
    tile.c_row_offsets = &kNoOffset;
    tile.update = TileUpdate::kOverwrite;
    for (int64_t row = begin; row < end; ++row) {
      T* const result = c + OffsetAt(shape_.batch, &ProductAxis::c, row / row_count_) +
                        OffsetAt(shape_.rows, &ProductAxis::c, row % row_count_);
      for (int64_t column = 0; column < column_count_; column += panel_width_) {
        tile.b = partial_sums + row * column_count_ + column;
        tile.c = result + column;
        tile.columns = std::min(panel_width_, column_count_ - column);
        kernels_.kernels[CeilDiv(tile.columns, kernels_.lanes) - 1][0](tile);
      }
    }
  });
}

template class MatrixProduct<float>;
template class MatrixProduct<double>;

}  // namespace berth::cpu
