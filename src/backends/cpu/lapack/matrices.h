// Sums and products of strided matrices and vectors, real or complex.
#pragma once

#include <complex>
#include <cstdint>

#include "backends/cpu/host_memory.h"
#include "backends/cpu/lapack/fortran.h"
#include "backends/cpu/simd/vector_kernels.h"
#include "base/thread_pool.h"

namespace berth::cpu {

template <typename T>
T ConjugateIf(bool condition, T value) {
  if constexpr (kIsReal<T>) {
    return value;
  } else {
    return condition ? std::conj(value) : value;
  }
}

template <typename T>
struct Vector {
  T* start;
  int64_t size;
  int64_t stride;

  T& operator[](int64_t i) const { return start[i * stride]; }
  Vector Part(int64_t first, int64_t count) const { return {start + first * stride, count, stride}; }
};

template <typename T>
struct Matrix {
  T* start;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
  bool is_conjugated = false;  // Applies to Value alone.

  T& At(int64_t i, int64_t j) const { return start[i * row_stride + j * column_stride]; }
  T Value(int64_t i, int64_t j) const { return ConjugateIf(is_conjugated, At(i, j)); }
  Vector<T> Row(int64_t i) const { return {&At(i, 0), columns, column_stride}; }
  Vector<T> Column(int64_t j) const { return {&At(0, j), rows, row_stride}; }

  Matrix Rows(int64_t first, int64_t count) const {
    return {&At(first, 0), count, columns, row_stride, column_stride, is_conjugated};
  }
  Matrix Columns(int64_t first, int64_t count) const { return Transposed().Rows(first, count).Transposed(); }
  Matrix Square(int64_t first, int64_t count) const { return Rows(first, count).Columns(first, count); }
  Matrix Transposed() const { return {start, columns, rows, column_stride, row_stride, is_conjugated}; }
  Matrix Adjoint() const { return {start, columns, rows, column_stride, row_stride, !is_conjugated}; }
};

// Shorter loops are quicker without vectors.
inline constexpr int64_t kMinVectorLoop = 8;

// y += factor * x.
template <typename T>
void AddScaled(T factor, const Vector<T>& x, const Vector<T>& y) {
  if (x.size >= kMinVectorLoop && x.stride == 1 && y.stride == 1) {
    return GetVectorKernels<T>().add_scaled(x.size, factor, x.start, y.start);
  }
  for (int64_t i = 0; i < x.size; ++i) y[i] += factor * x[i];
}

template <typename T>
T Dot(const Vector<T>& x, bool conjugates_x, const Vector<T>& y) {
  if (x.size >= kMinVectorLoop && x.stride == 1 && y.stride == 1) {
    return GetVectorKernels<T>().dot(x.size, x.start, conjugates_x, y.start);
  }
  T sum = 0;
  for (int64_t i = 0; i < x.size; ++i) sum += ConjugateIf(conjugates_x, x[i]) * y[i];
  return sum;
}

// A factor of zero overwrites even NaN, since the vector may be uninitialised.
template <typename T>
void Scale(T factor, const Vector<T>& x) {
  if (factor == T{1}) return;
  for (int64_t i = 0; i < x.size; ++i) x[i] = factor == T{0} ? factor : factor * x[i];
}

template <typename T>
void Scale(T factor, const Matrix<T>& a) {
  for (int64_t j = 0; j < a.columns; ++j) Scale(factor, a.Column(j));
}

// A column-major matrix that owns its elements, which start uninitialised.
template <typename T>
class TemporaryMatrix {
 public:
  TemporaryMatrix(int64_t rows, int64_t columns)
      : memory_(rows * columns * sizeof(T)), matrix_{reinterpret_cast<T*>(memory_.address()), rows, columns, 1, rows} {}

  const Matrix<T>& operator*() const { return matrix_; }
  const Matrix<T>* operator->() const { return &matrix_; }

 private:
  HostMemory memory_;
  Matrix<T> matrix_;
};

// c += factor * a * b, where either the rows or the columns of c are contiguous.
template <typename T>
void AddProduct(T factor, const Matrix<T>& a, const Matrix<T>& b, const Matrix<T>& c, ThreadPool& pool);

}  // namespace berth::cpu
