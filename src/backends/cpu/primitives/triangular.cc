// Cholesky and triangular solves. Both make their result one row at a time, by subtracting a combination of the rows
// above it. Halving the rows recursively turns most of those subtractions into large matrix products.
#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include "backends/cpu/lapack/matrices.h"
#include "backends/cpu/primitives/primitives.h"
#include "backends/cpu/products/matrix_product.h"
#include "base/math.h"

namespace berth::cpu {
namespace {

// Blocks of at most this many rows are done row by row.
constexpr int64_t kLeafRows = 16;
// Fewer columns than this do not fill vectors.
constexpr int64_t kMinVectorColumns = 4;
constexpr int64_t kColumnsPerPiece = 64;

// Rows `stride` elements apart, of which `columns` elements are of interest.
template <typename T>
struct Strip {
  T* start;
  int64_t stride;
  int64_t columns;

  T* Row(int64_t row) const { return start + row * stride; }
};

// weights(i, j) is at start[i * row_stride + j * column_stride].
template <typename T>
struct Weights {
  const T* start;
  int64_t row_stride;
  int64_t column_stride;
  bool is_conjugated = false;

  const T* At(int64_t i, int64_t j) const { return start + i * row_stride + j * column_stride; }
};

template <typename T>
T Dot(const T* a, int64_t a_stride, const T* b, int64_t b_stride, int64_t count, bool conjugates_a) {
  constexpr int kWays = 4;
  const auto term = [&](int64_t i) { return ConjugateIf(conjugates_a, a[i * a_stride]) * b[i * b_stride]; };
  std::array<T, kWays> sums = {};
  int64_t i = 0;
  for (; i + kWays <= count; i += kWays) {
#pragma GCC unroll 4
    for (int way = 0; way < kWays; ++way) sums[way] += term(i + way);
  }
  for (; i < count; ++i) sums[0] += term(i);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// x[i] -= sum of weights(i, j) * x[j], for i in [middle, end) and j in [begin, middle).
template <typename T>
void SubtractRows(const Weights<T>& weights, const Strip<T>& x, int64_t begin, int64_t middle, int64_t end,
                  ThreadPool& pool) {
  const int64_t depth = middle - begin;
  if (depth == 0) return;
  if constexpr (std::is_floating_point_v<T>) {
    if (x.columns >= kMinVectorColumns && end - middle == 1) {
      static constexpr int64_t kNoOffset = 0;
      const MatrixKernels<T>& kernels = GetMatrixKernels<T>();
      for (int64_t column = 0; column < x.columns; column += kernels.panel_width) {
        const int64_t columns = std::min(kernels.panel_width, x.columns - column);
        kernels.kernels[CeilDiv(columns, kernels.lanes) - 1][0](
            {weights.At(middle, begin), &kNoOffset, &kNoOffset, 1, depth, weights.column_stride, x.Row(begin) + column,
             x.stride, x.Row(middle) + column, &kNoOffset, columns, TileUpdate::kSubtract});
      }
      return;
    }
    if (x.columns >= kMinVectorColumns) {
      const ProductShape shape{.rows = {{.extent = end - middle, .a = weights.row_stride, .c = x.stride}},
                               .columns = {{.extent = x.columns, .b = 1, .c = 1}},
                               .depth = {{.extent = depth, .a = weights.column_stride, .b = x.stride}}};
      return MatrixProduct<T>(shape, TileUpdate::kSubtract)
          .Run(weights.At(middle, begin), x.Row(begin), x.Row(middle), pool);
    }
  } else if (x.columns >= kMinVectorLoop) {
    const Matrix<T> factors = {const_cast<T*>(weights.At(middle, begin)),
                               end - middle,
                               depth,
                               weights.row_stride,
                               weights.column_stride,
                               weights.is_conjugated};
    const Matrix<T> rows = {x.start, end, x.columns, x.stride, 1};
    if (factors.rows > 1)
      return AddProduct(T{-1}, factors, rows.Rows(begin, depth), rows.Rows(middle, end - middle), pool);
    for (int64_t j = 0; j < depth; ++j) AddScaled(-factors.Value(0, j), rows.Row(begin + j), rows.Row(middle));
    return;
  }
  for (int64_t i = middle; i < end; ++i) {
    for (int64_t column = 0; column < x.columns; ++column) {
      x.Row(i)[column] -= Dot(weights.At(i, begin), weights.column_stride, x.Row(begin) + column, x.stride, depth,
                              weights.is_conjugated);
    }
  }
}

template <typename T, typename Divisor>
void DivideRow(T* row, int64_t count, Divisor divisor) {
  // Each complex division is a call of the run-time library.
  if constexpr (!kIsReal<Divisor>) {
    if (count >= kMinVectorLoop) return Scale(T{1} / divisor, Vector<T>{row, count, 1});
  }
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) row[i] /= divisor;
}

int64_t Middle(int64_t begin, int64_t end) { return begin + RoundUp((end - begin) / 2, kLeafRows); }

template <typename T>
void SolveRows(const Weights<T>& a, bool unit_diagonal, const Strip<T>& x, int64_t begin, int64_t end,
               ThreadPool& pool) {
  if (end - begin > kLeafRows) {
    const int64_t middle = Middle(begin, end);
    SolveRows(a, unit_diagonal, x, begin, middle, pool);
    SubtractRows(a, x, begin, middle, end, pool);
    return SolveRows(a, unit_diagonal, x, middle, end, pool);
  }
  for (int64_t i = begin; i < end; ++i) {
    SubtractRows(a, x, begin, i, i + 1, pool);
    if (!unit_diagonal) DivideRow(x.Row(i), x.columns, *a.At(i, i));
  }
}

// The weights are the factor's own columns. Returns false if the matrix is not positive definite.
template <typename T>
bool FactorRows(T* u, int64_t size, int64_t begin, int64_t end, ThreadPool& pool) {
  const Weights<T> weights{u, 1, size, true};
  const auto from_column = [&](int64_t column) { return Strip<T>{u + column, size, size - column}; };
  if (end - begin > kLeafRows) {
    const int64_t middle = Middle(begin, end);
    if (!FactorRows(u, size, begin, middle, pool)) return false;
    SubtractRows(weights, from_column(middle), begin, middle, end, pool);
    return FactorRows(u, size, middle, end, pool);
  }
  for (int64_t i = begin; i < end; ++i) {
    const Strip<T> rest = from_column(i);
    SubtractRows(weights, rest, begin, i, i + 1, pool);
    const auto pivot = std::real(*rest.Row(i));
    if (!(pivot > 0)) return false;
    DivideRow(rest.Row(i), rest.columns, std::sqrt(pivot));
    *rest.Row(i) = std::sqrt(pivot);
  }
  return true;
}

// A matrix that is not positive definite gives NaN, as on XLA.
template <typename T>
void Cholesky(const PrimitiveCall& call) {
  const int64_t size = call.operand_type(0).dims().back();
  const int64_t count = call.operand_type(0).element_count() / (size * size);
  ParallelRanges(call.pool, count, count * size * size * (size / 64 + 8), [&](int64_t begin, int64_t end) {
    for (int64_t matrix = begin; matrix < end; ++matrix) {
      T* u = call.Result<T>(0) + matrix * size * size;
      std::copy_n(call.Operand<T>(0) + matrix * size * size, size * size, u);
      if (!FactorRows(u, size, 0, size, call.pool)) std::fill_n(u, size * size, T(NAN) * T(NAN));
      for (int64_t i = 1; i < size; ++i) std::fill_n(u + i * size, i, T{0});
    }
  });
}

template <typename T>
void TriangularSolve(const PrimitiveCall& call) {
  const bool unit_diagonal = call.primitive.attributes.Bool("unit_diagonal");
  const int64_t size = call.operand_type(0).dims().back();
  const int64_t columns = call.operand_type(1).dims().back();
  const int64_t count = call.operand_type(0).element_count() / (size * size);
  const int64_t strips = CeilDiv(columns, kColumnsPerPiece);
  ParallelRanges(call.pool, count * strips, count * size * size * (columns / 32 + 1), [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t matrix = piece / strips;
      const int64_t column = piece % strips * kColumnsPerPiece;
      const int64_t start = matrix * size * columns + column;
      const Strip<T> x{call.Result<T>(0) + start, columns, std::min(kColumnsPerPiece, columns - column)};
      for (int64_t i = 0; i < size; ++i) std::copy_n(call.Operand<T>(1) + start + i * columns, x.columns, x.Row(i));
      SolveRows<T>({call.Operand<T>(0) + matrix * size * size, size, 1}, unit_diagonal, x, 0, size, call.pool);
    }
  });
}

}  // namespace

void RunCholesky(const PrimitiveCall& call) {
  WithFloatOrComplexType(call.operand_type(0).element(), [&]<typename T>(T) { Cholesky<T>(call); });
}

void RunTriangularSolve(const PrimitiveCall& call) {
  WithFloatOrComplexType(call.operand_type(0).element(), [&]<typename T>(T) { TriangularSolve<T>(call); });
}

}  // namespace berth::cpu
