#include "backends/cpu/lapack/matrices.h"

#include "backends/cpu/products/matrix_product.h"

namespace berth::cpu {
namespace {

// With fewer multiplications than this, setting up a tiled product costs more than it saves.
constexpr int64_t kMinTiledProduct = 512;

// The tiled product is row-major, so it is given the transpose of the problem.
template <typename Real>
void AddTiledProduct(TileUpdate update, const Matrix<Real>& a, const Matrix<Real>& b, const Matrix<Real>& c,
                     ThreadPool& pool) {
  const ProductShape shape{.rows = {{.extent = c.columns, .a = b.column_stride, .c = c.column_stride}},
                           .columns = {{.extent = c.rows, .b = a.row_stride, .c = 1}},
                           .depth = {{.extent = a.columns, .a = b.row_stride, .b = a.column_stride}}};
  MatrixProduct<Real>(shape, update).Run(b.start, a.start, c.start, pool);
}

template <typename T>
void CopyScaled(T factor, const Matrix<T>& from, const Matrix<T>& to) {
  for (int64_t j = 0; j < from.columns; ++j) {
    for (int64_t i = 0; i < from.rows; ++i) to.At(i, j) = factor * from.Value(i, j);
  }
}

// A complex matrix with contiguous columns, as a real one with twice the rows.
template <typename Real>
Matrix<Real> AsReal(const Matrix<std::complex<Real>>& a) {
  return {reinterpret_cast<Real*>(a.start), 2 * a.rows, a.columns, 1, 2 * a.column_stride};
}

}  // namespace

template <typename T>
void AddProduct(T factor, const Matrix<T>& a, const Matrix<T>& b, const Matrix<T>& c, ThreadPool& pool) {
  if (c.rows * c.columns * a.columns < kMinTiledProduct) {
    for (int64_t j = 0; j < c.columns; ++j) {
      for (int64_t i = 0; i < c.rows; ++i) {
        T sum = 0;
        for (int64_t k = 0; k < a.columns; ++k) sum += a.Value(i, k) * b.Value(k, j);
        c.At(i, j) += factor * sum;
      }
    }
    return;
  }
  if (c.row_stride != 1) return AddProduct(factor, b.Transposed(), a.Transposed(), c.Transposed(), pool);
  if constexpr (kIsReal<T>) {
    if (factor == 1 || factor == -1) {
      return AddTiledProduct(factor == 1 ? TileUpdate::kAdd : TileUpdate::kSubtract, a, b, c, pool);
    }
  }

  const TemporaryMatrix<T> scaled(b.rows, b.columns);
  CopyScaled(factor, b, *scaled);
  if constexpr (kIsReal<T>) {
    AddTiledProduct(TileUpdate::kAdd, a, *scaled, c, pool);
  } else {
    // A column of a times x + iy is that column times x, plus i times that column times y: two real columns.
    const TemporaryMatrix<T> doubled(a.rows, 2 * a.columns);
    for (int64_t k = 0; k < a.columns; ++k) {
      for (int64_t i = 0; i < a.rows; ++i) {
        const T value = a.Value(i, k);
        doubled->At(i, 2 * k) = value;
        doubled->At(i, 2 * k + 1) = {-value.imag(), value.real()};
      }
    }
    AddTiledProduct(TileUpdate::kAdd, AsReal(*doubled), AsReal(*scaled), AsReal(c), pool);
  }
}

#define BERTH_INSTANTIATE(T) \
  template void AddProduct(T, const Matrix<T>&, const Matrix<T>&, const Matrix<T>&, ThreadPool&)
BERTH_INSTANTIATE(float);
BERTH_INSTANTIATE(double);
BERTH_INSTANTIATE(std::complex<float>);
BERTH_INSTANTIATE(std::complex<double>);

}  // namespace berth::cpu
