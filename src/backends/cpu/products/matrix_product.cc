// A piece of work is a block of rows times a group of panels of columns. For each block of the depth, the group is
// packed and then stays in the second-level cache, while a few rows of A at a time stay in the first and meet each
// panel.
#include "backends/cpu/products/matrix_product.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <span>

#include "backends/cpu/host_memory.h"
#include "backends/cpu/products/packer.h"
#include "backends/cpu/task.h"
#include "base/math.h"

namespace berth::cpu {
namespace {

constexpr int64_t kPanelBytes = 48 << 10;
// A group of panels is this many vectors. With the next one prefetched, it fills well under the second-level cache.
constexpr int64_t kGroupVectors = 3072;
constexpr int64_t kMaxGroupPanels = 32;
constexpr int64_t kMaxBlockRows = 1056;  // A multiple of every tile height.
// Packing a panel costs as much as multiplying a few rows by it, so a block of rows is not made smaller than this.
constexpr int64_t kMinBlockRows = 48;
// Each thread that takes this many rows can afford to pack all of B for itself.
constexpr int64_t kRowsWorthRepacking = 256;
// A transposed A is packed this many rows at a time, if it meets enough panels to pay for that.
constexpr int64_t kPackedRows = 48;
constexpr int64_t kMinPanelsToPackRows = 3;
// A smaller operand is likely to be in the cache already.
constexpr int64_t kMinPrefetchedBytes = 256 << 10;
// With so few rows, a product is bound by reading a large B, which goes best in shallow blocks of long strips.
constexpr int64_t kMaxStreamingRows = 24;
constexpr int64_t kMinStreamedBytes = 1 << 20;
constexpr int64_t kStreamingDepth = 64;
constexpr int64_t kMaxDepthParts = 16;

}  // namespace

// What one thread needs while it works through its pieces.
template <typename T>
class MatrixProduct<T>::Worker {
 public:
  explicit Worker(const MatrixProduct& product)
      : product_(product),
        kernels_(product.kernels_),
        shape_(product.shape_),
        depth_(product.run_count_ * product.run_length_),
        a_packer_(kernels_, shape_.depth, shape_.rows, &ProductAxis::a),
        b_packer_(kernels_, shape_.depth, shape_.columns, &ProductAxis::b),
        packed_rows_(reinterpret_cast<T*>(ThreadScratch(kScratchBytes))),
        packed_panels_(packed_rows_ + (kMaxBlockDepth + 1) * kPackedRows) {}

  // With `dense_c`, the result is a plain matrix, and not laid out as the shape says.
  void SetRows(int64_t first, int64_t count, bool dense_c) {
    if (first == first_row_ && count == row_count_) return;
    first_row_ = first;
    row_count_ = count;
    FillOffsets(shape_.rows, &ProductAxis::a, first, count, a_row_offsets_.data());
    const ProductAxes dense_rows = {{.extent = product_.row_count_, .c = product_.column_count_}};
    FillOffsets(dense_c ? dense_rows : shape_.rows, &ProductAxis::c, first, count, c_row_offsets_.data());
  }

  void SetPanels(int64_t first, int64_t end) {
    first_column_ = first * product_.panel_width_;
    column_count_ = std::min(end * product_.panel_width_, product_.column_count_) - first_column_;
    panels_.resize(end - first);
  }

  void Multiply(const T* a, const T* b, T* c, int64_t first_block, int64_t end_block, TileUpdate update) {
    MatrixTile<T> tile{.a = a, .a_run_offsets = a_run_offsets_.data(), .a_step = a_packer_.depth_stride()};
    tile.c = c + first_column_;
    tile.update = update;
    for (int64_t block = first_block; block < end_block; ++block) {
      SetDepthBlock(block, tile);
      PlanPrefetch(b, tile);
      PreparePanels(b, tile.run_count * tile.run_length);
      const bool is_transposed = a_packer_.across_stride() == 1 && std::abs(tile.a_step) > kPackedRows;
      if (is_transposed && std::ssize(panels_) >= kMinPanelsToPackRows) {
        MultiplyPackedRows(tile);
      } else {
        MultiplyRows(tile, a_row_offsets_.data(), 0, row_count_);
      }
      if (tile.update == TileUpdate::kOverwrite) tile.update = TileUpdate::kAdd;
    }
  }

 private:
  static constexpr int64_t kScratchBytes =
      (kMaxBlockDepth + 1) * kPackedRows * sizeof(T) + (kGroupVectors + 1) * kAlignment;

  struct Panel {
    const T* start;
    int64_t step;
    int64_t columns;
    int64_t vectors;
    T* pending_copy;  // Where the first tile that reads the panel packs it as it goes.
  };

  void SetDepthBlock(int64_t block, MatrixTile<T>& tile) {
    const int64_t run_length = product_.run_length_;
    const int64_t first_run = block / product_.blocks_per_run_ * product_.runs_per_block_;
    const int64_t part = block % product_.blocks_per_run_;
    const int64_t begin = run_length * part / product_.blocks_per_run_;
    tile.run_count = std::min(product_.runs_per_block_, product_.run_count_ - first_run);
    tile.run_length = run_length * (part + 1) / product_.blocks_per_run_ - begin;
    for (int64_t run = 0; run < tile.run_count; ++run) {
      a_run_offsets_[run] = OffsetAt(shape_.depth, &ProductAxis::a, (first_run + run) * run_length + begin);
    }
    first_depth_ = first_run * run_length + begin;
    a_packer_.SetDepth(first_depth_, tile.run_count * tile.run_length);
    b_packer_.SetDepth(first_depth_, tile.run_count * tile.run_length);
  }

  void PreparePanels(const T* b, int64_t depth) {
    T* packed = packed_panels_;
    int64_t column = 0;
    for (Panel& panel : panels_) {
      const int64_t columns = std::min(product_.panel_width_, column_count_ - column);
      const int64_t vectors = CeilDiv(columns, kernels_.lanes);
      const int64_t width = vectors * kernels_.lanes;
      panel = {b_packer_.InPlace(b, first_column_ + column, columns), b_packer_.depth_stride(), columns, vectors};
      const bool stays = panel.step == width || row_count_ <= kernels_.tile_rows[vectors - 1];
      if (panel.start == nullptr) {
        b_packer_.Pack(b, first_column_ + column, columns, packed, width);
        panel.start = packed;
        panel.step = width;
      } else if (!stays) {
        panel.pending_copy = packed;
      }
      packed += depth * width;
      column += columns;
    }
  }

  // Weights come from main memory, and reading them would wait for every line. So what is likely to come next of the
  // larger operand is asked for meanwhile: the next block of B, or the next rows of A.
  void PlanPrefetch(const T* b, MatrixTile<T>& tile) {
    const int64_t larger = std::max(product_.row_count_, product_.column_count_);
    if (depth_ * larger * sizeof(T) < kMinPrefetchedBytes) return;
    const int64_t depth = tile.run_count * tile.run_length;
    steps_per_row_of_tiles_ = std::ssize(panels_) * tile.run_count * CeilDiv(tile.run_length, kPrefetchInterval);
    prefetches_rows_ = product_.row_count_ > product_.column_count_ && tile.a_step == 1;
    if (prefetches_rows_) {
      tile.prefetcher = &prefetcher_;
      return;
    }
    if (std::exchange(is_first_block_, false)) {
      prefetcher_ = b_packer_.PrefetcherOf(b, first_depth_, depth, first_column_, column_count_);
      prefetcher_.SpreadOver(1);
      prefetcher_.Step();
    }
    tile.prefetcher = &prefetcher_;
    prefetcher_ = first_depth_ + depth == depth_
                      ? b_packer_.PrefetcherOf(b, 0, depth, first_column_ + column_count_, column_count_)
                      : b_packer_.PrefetcherOf(b, first_depth_ + depth, depth, first_column_, column_count_);
    prefetcher_.SpreadOver(CeilDiv(row_count_, kernels_.tile_rows[0]) * steps_per_row_of_tiles_);
  }

  // Read where it lies, each step of the depth would be in another cache line, and often in the same set of them.
  void MultiplyPackedRows(const MatrixTile<T>& in_place) {
    static constexpr std::array<int64_t, kPackedRows> kCounting = [] {
      std::array<int64_t, kPackedRows> counting = {};
      std::iota(counting.begin(), counting.end(), 0);
      return counting;
    }();
    MatrixTile<T> tile = in_place;
    tile.a = packed_rows_;
    tile.a_run_offsets = kCounting.data();
    tile.run_length *= std::exchange(tile.run_count, 1);
    tile.a_step = kPackedRows;
    for (int64_t row = 0; row < row_count_; row += kPackedRows) {
      const int64_t count = std::min(kPackedRows, row_count_ - row);
      a_packer_.Pack(in_place.a, first_row_ + row, count, packed_rows_, kPackedRows);
      MultiplyRows(tile, kCounting.data(), row, count);
    }
  }

  void MultiplyRows(MatrixTile<T> tile, const int64_t* a_row_offsets, int64_t first_row, int64_t count) {
    T* const c = tile.c;
    const int64_t full_height = kernels_.tile_rows[panels_[0].vectors - 1];
    for (int64_t row = 0; row < count;) {
      // A tile of one or two rows would wait on its own sums, so the last two tiles share what is left.
      const int64_t remaining = count - row;
      int64_t height = std::min(remaining, full_height);
      if (remaining > full_height && remaining < 2 * full_height) height = CeilDiv(remaining, 2);
      tile.a_row_offsets = a_row_offsets + row;
      tile.c_row_offsets = &c_row_offsets_[first_row + row];
      tile.c = c;
      row += height;
      if (prefetches_rows_) {
        const int64_t depth = tile.run_count * tile.run_length;
        prefetcher_ = a_packer_.PrefetcherOf(tile.a, first_depth_, depth, first_row_ + row, full_height);
        prefetcher_.SpreadOver(steps_per_row_of_tiles_);
      }
      for (Panel& panel : panels_) {
        MultiplyTile(tile, panel, height);
        tile.c += panel.columns;
      }
    }
  }

  void MultiplyTile(MatrixTile<T>& tile, Panel& panel, int64_t height) const {
    tile.b = panel.start;
    tile.b_step = panel.step;
    tile.b_copy = panel.pending_copy;
    tile.columns = panel.columns;
    kernels_.kernels[panel.vectors - 1][height - 1](tile);
    if (panel.pending_copy == nullptr) return;
    panel.start = std::exchange(panel.pending_copy, nullptr);
    panel.step = panel.vectors * kernels_.lanes;
  }

  const MatrixProduct& product_;
  const MatrixKernels<T>& kernels_;
  const ProductShape& shape_;
  const int64_t depth_;
  Packer<T> a_packer_;
  Packer<T> b_packer_;
  T* const packed_rows_;
  T* const packed_panels_;

  int64_t first_row_ = -1;
  int64_t row_count_ = 0;
  int64_t first_column_ = 0;
  int64_t column_count_ = 0;
  absl::InlinedVector<Panel, kMaxGroupPanels> panels_;
  int64_t first_depth_ = 0;
  Prefetcher prefetcher_;
  bool prefetches_rows_ = false;
  bool is_first_block_ = true;
  int64_t steps_per_row_of_tiles_ = 0;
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
  int64_t block_depth = std::min<int64_t>(kPanelBytes / (panel_width_ * sizeof(T)), kMaxBlockDepth);
  const bool is_b_large = depth * column_count_ * sizeof(T) > kMinStreamedBytes;
  if (row_count_ <= kMaxStreamingRows && shape_.columns.back().b == 1 && is_b_large) block_depth = kStreamingDepth;
  run_length_ = CountOf(std::span(shape_.depth).last(EvenAxes(shape_.depth, &ProductAxis::a)));
  run_count_ = depth / run_length_;
  blocks_per_run_ = CeilDiv(run_length_, block_depth);
  runs_per_block_ = CeilDiv(run_count_, CeilDiv(run_count_, std::max<int64_t>(block_depth / run_length_, 1)));
  block_count_ = CeilDiv(run_count_, runs_per_block_) * blocks_per_run_;
  block_depth_ = runs_per_block_ * CeilDiv(run_length_, blocks_per_run_);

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
typename MatrixProduct<T>::Cuts MatrixProduct<T>::CutsFor(int thread_count) const {
  const int64_t matrices = depth_parts_ * batch_count_;
  const int64_t panel_vectors = block_depth_ * panel_width_ / kernels_.lanes;
  int64_t groups = CeilDiv(panel_count_, std::min(kGroupVectors / panel_vectors, kMaxGroupPanels));
  int64_t row_blocks = CeilDiv(row_count_, kMaxBlockRows);
  const int64_t most_row_blocks = std::max(row_blocks, row_count_ / kMinBlockRows);
  // The kernels before and after share out the rows. Doing the same leaves a tall matrix in the caches that it is in.
  // It also keeps two cores off the same rows of a large result, where each would prefetch the other's lines.
  const int64_t tall = std::min({column_count_, 2 * run_count_ * run_length_, kRowsWorthRepacking * thread_count});
  if (matrices == 1 && row_count_ >= tall) {
    row_blocks = std::min(RoundUp(row_blocks, thread_count), most_row_blocks);
  }
  // Both ways are cut further while that evens out the threads' shares.
  const auto is_uneven = [&] {
    const int64_t pieces = matrices * groups * row_blocks;
    return pieces % thread_count != 0 && pieces < 8 * thread_count;
  };
  while (is_uneven() && groups < panel_count_) ++groups;
  while (is_uneven() && row_blocks < most_row_blocks) ++row_blocks;
  const int64_t tile_rows = kernels_.tile_rows[panel_width_ / kernels_.lanes - 1];
  const int64_t block_rows = RoundUp(CeilDiv(row_count_, row_blocks), tile_rows);
  return {block_rows, CeilDiv(row_count_, block_rows), groups};
}

template <typename T>
void MatrixProduct<T>::Run(const T* a, const T* b, T* c, ThreadPool& pool) const {
  const int64_t matrix_size = row_count_ * column_count_;
  const bool has_parts = depth_parts_ > 1;
  std::optional<HostMemory> partial_sums;
  if (has_parts) partial_sums.emplace(depth_parts_ * batch_count_ * matrix_size * sizeof(T));

  const int64_t multiplications = batch_count_ * row_count_ * panel_count_ * panel_width_ * run_count_ * run_length_;
  const int64_t cycles = multiplications / (2 * kernels_.lanes);
  const Cuts cuts = CutsFor(cycles < 2 * kCyclesPerPiece ? 1 : pool.thread_count());
  const int64_t pieces_per_matrix = cuts.panel_groups * cuts.row_blocks;
  ParallelRanges(pool, depth_parts_ * batch_count_ * pieces_per_matrix, cycles, [&](int64_t begin, int64_t end) {
    Worker worker(*this);
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t group = piece % cuts.panel_groups;
      const int64_t first_row = piece % pieces_per_matrix / cuts.panel_groups * cuts.block_rows;
      const int64_t matrix = piece / pieces_per_matrix;
      const int64_t batch = matrix % batch_count_;
      const int64_t part = matrix / batch_count_;
      T* const result = has_parts ? reinterpret_cast<T*>(partial_sums->address()) + matrix * matrix_size
                                  : c + OffsetAt(shape_.batch, &ProductAxis::c, batch);
      worker.SetRows(first_row, std::min(cuts.block_rows, row_count_ - first_row), has_parts);
      worker.SetPanels(panel_count_ * group / cuts.panel_groups, panel_count_ * (group + 1) / cuts.panel_groups);
      worker.Multiply(a + OffsetAt(shape_.batch, &ProductAxis::a, batch),
                      b + OffsetAt(shape_.batch, &ProductAxis::b, batch), result, block_count_ * part / depth_parts_,
                      block_count_ * (part + 1) / depth_parts_, update_);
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
template class MatrixProduct<uint32_t>;

}  // namespace berth::cpu
