// The arguments have the names and the order of the BLAS manual. Only LAPACK calls these, so nothing checks them.
#include "backends/cpu/lapack/blas.h"

#include <algorithm>
#include <optional>

#include "backends/cpu/lapack/matrices.h"
#include "base/math.h"

namespace berth::cpu {
namespace {

thread_local ThreadPool* current_pool = nullptr;

// Triangles are halved until they are this small, which leaves most of the work to matrix products.
constexpr int64_t kLeafSize = 8;
constexpr int64_t kSymmetricLeafSize = 32;

int64_t FirstHalf(int64_t size) { return RoundUp(size / 2, kLeafSize); }

bool Is(const char* option, char capital) { return *option == capital || *option == capital - 'A' + 'a'; }

template <typename T>
Matrix<T> ColumnMajor(T* a, int rows, int columns, int leading) {
  return {a, rows, columns, 1, leading};
}

// The matrix after `transposition`, when it has these rows and columns.
template <typename T>
Matrix<T> Transformed(const char* transposition, T* a, int rows, int columns, int leading) {
  if (Is(transposition, 'N')) return ColumnMajor(a, rows, columns, leading);
  return {a, rows, columns, leading, 1, Is(transposition, 'C')};
}

// With a negative increment, a vector starts at its far end.
template <typename T>
Vector<T> Strided(T* x, int64_t size, int64_t increment) {
  return {increment < 0 ? x - (size - 1) * increment : x, size, increment};
}

// A vector that many columns meet, copied if that lets the loops over it use vector instructions.
template <typename T>
class Contiguous {
 public:
  explicit Contiguous(const Vector<T>& original) : original_(original), vector_(original) {
    if (original.stride == 1 || original.size < 2 * kMinVectorLoop) return;
    vector_ = copy_.emplace(original.size, 1)->Column(0);
    for (int64_t i = 0; i < original.size; ++i) vector_[i] = original[i];
  }

  const Vector<T>& operator*() const { return vector_; }
  void WriteBack() const {
    for (int64_t i = 0; copy_ && i < original_.size; ++i) original_[i] = vector_[i];
  }

 private:
  Vector<T> original_;
  Vector<T> vector_;
  std::optional<TemporaryMatrix<T>> copy_;
};

// y = alpha op(a) x + beta y.
template <typename T>
void Gemv(const char* trans, const Matrix<T>& a, T alpha, T* x, int incx, T beta, T* y, int incy) {
  if (a.rows == 0 || a.columns == 0) return;
  const bool is_plain = Is(trans, 'N');
  const Vector<T> in = Strided(x, is_plain ? a.columns : a.rows, incx);
  const Vector<T> out = Strided(y, is_plain ? a.rows : a.columns, incy);
  Scale(beta, out);
  const Contiguous<T> along_columns(is_plain ? out : in);
  if (is_plain) {
    for (int64_t j = 0; j < a.columns; ++j) AddScaled(alpha * in[j], a.Column(j), *along_columns);
    along_columns.WriteBack();
  } else {
    for (int64_t j = 0; j < a.columns; ++j) out[j] += alpha * Dot(a.Column(j), Is(trans, 'C'), *along_columns);
  }
}

// a += alpha x y'.
template <typename T>
void Ger(T alpha, const Vector<T>& x, const Vector<T>& y, bool conjugates_y, const Matrix<T>& a) {
  const Contiguous<T> column(x);
  for (int64_t j = 0; j < a.columns; ++j) {
    if (y[j] != T{0}) AddScaled(alpha * ConjugateIf(conjugates_y, y[j]), *column, a.Column(j));
  }
}

// y = alpha a x + beta y, for a Hermitian matrix of which one triangle is stored.
template <typename T>
void Hemv(bool is_lower, T alpha, const Matrix<T>& a, const Vector<T>& x, T beta, const Vector<T>& y) {
  Scale(beta, y);
  for (int64_t j = 0; j < a.columns; ++j) {
    const int64_t first = is_lower ? j + 1 : 0;
    const int64_t count = is_lower ? a.rows - first : j;
    const Vector<T> column = a.Column(j).Part(first, count);
    AddScaled(alpha * x[j], column, y.Part(first, count));
    y[j] += alpha * (std::real(a.At(j, j)) * x[j] + Dot(column, true, x.Part(first, count)));
  }
}

// c = alpha a b' + conj(alpha) b a' + beta c, in one triangle of c.
template <typename T>
void Her2k(bool is_lower, T alpha, const Matrix<T>& a, const Matrix<T>& b, RealOf<T> beta, const Matrix<T>& c) {
  const int64_t size = c.rows;
  if (size <= kSymmetricLeafSize) {
    const TemporaryMatrix<T> product(size, size);
    Scale(T{0}, *product);
    AddProduct(alpha, a, b.Adjoint(), *product, *current_pool);
    for (int64_t j = 0; j < size; ++j) {
      const int64_t first = is_lower ? j : 0;
      const int64_t end = is_lower ? size : j + 1;
      Scale(T{beta}, c.Column(j).Part(first, end - first));
      for (int64_t i = first; i < end; ++i) c.At(i, j) += product->At(i, j) + product->Adjoint().Value(i, j);
      c.At(j, j) = std::real(c.At(j, j));
    }
    return;
  }
  const int64_t half = FirstHalf(size);
  const int64_t rest = size - half;
  Her2k(is_lower, alpha, a.Rows(0, half), b.Rows(0, half), beta, c.Square(0, half));
  Her2k(is_lower, alpha, a.Rows(half, rest), b.Rows(half, rest), beta, c.Square(half, rest));
  const auto beside_rows = [&](const Matrix<T>& m) { return is_lower ? m.Rows(half, rest) : m.Rows(0, half); };
  const auto beside_columns = [&](const Matrix<T>& m) {
    return (is_lower ? m.Rows(0, half) : m.Rows(half, rest)).Adjoint();
  };
  const Matrix<T> corner = is_lower ? beside_rows(c).Columns(0, half) : beside_rows(c).Columns(half, rest);
  Scale(T{beta}, corner);
  AddProduct(alpha, beside_rows(a), beside_columns(b), corner, *current_pool);
  AddProduct(ConjugateIf(true, alpha), beside_rows(b), beside_columns(a), corner, *current_pool);
}

// Multiplies b by a triangular matrix, or by its inverse, from the left and in place.
template <typename T>
struct Triangular {
  bool solves;
  bool is_lower;
  bool has_unit_diagonal;

  void Apply(const Matrix<T>& a, const Matrix<T>& b) const {
    if (a.rows <= kLeafSize) {
      // Rows that are not contiguous are gone over a few columns at a time, which stay in the cache.
      const int64_t width = b.column_stride == 1 ? b.columns : kLeafSize;
      for (int64_t j = 0; j < b.columns; j += width) ApplyLeaf(a, b.Columns(j, std::min(width, b.columns - j)));
      return;
    }
    // One half of the rows depends on itself alone, and the other half on both.
    struct Range {
      int64_t first;
      int64_t count;
    };
    const Range top = {0, FirstHalf(a.rows)};
    const Range bottom = {top.count, a.rows - top.count};
    const Range alone = is_lower ? top : bottom;
    const Range dependent = is_lower ? bottom : top;
    const auto apply = [&](Range range) {
      Apply(a.Square(range.first, range.count), b.Rows(range.first, range.count));
    };
    apply(solves ? alone : dependent);
    AddProduct(T(solves ? -1 : 1), a.Rows(dependent.first, dependent.count).Columns(alone.first, alone.count),
               b.Rows(alone.first, alone.count), b.Rows(dependent.first, dependent.count), *current_pool);
    apply(solves ? dependent : alone);
  }

  // A solve needs the other rows' new values, and a product their old ones, so they go in opposite directions.
  void ApplyLeaf(const Matrix<T>& a, const Matrix<T>& b) const {
    for (int64_t step = 0; step < a.rows; ++step) {
      const int64_t i = solves == is_lower ? step : a.rows - 1 - step;
      if (!solves && !has_unit_diagonal) Scale(a.Value(i, i), b.Row(i));
      for (int64_t k = is_lower ? 0 : i + 1; k < (is_lower ? i : a.rows); ++k) {
        AddScaled(solves ? -a.Value(i, k) : a.Value(i, k), b.Row(k), b.Row(i));
      }
      if (solves && !has_unit_diagonal) Scale(T{1} / a.Value(i, i), b.Row(i));
    }
  }
};

// b a is the transpose of a' b'.
template <typename T>
void TrsmOrTrmm(bool solves, const char* side, const char* uplo, const char* trans, const char* diag, T alpha, T* a,
                int lda, const Matrix<T>& b) {
  const bool is_left = Is(side, 'L');
  const int size = is_left ? b.rows : b.columns;
  const Matrix<T> triangle = Transformed(trans, a, size, size, lda);
  const bool is_lower = Is(uplo, 'L') == Is(trans, 'N');
  Scale(alpha, b);
  const Triangular<T> triangular = {solves, is_lower == is_left, Is(diag, 'U')};
  triangular.Apply(is_left ? triangle : triangle.Transposed(), is_left ? b : b.Transposed());
}

}  // namespace

BlasThreads::BlasThreads(ThreadPool& pool) { current_pool = &pool; }
BlasThreads::~BlasThreads() { current_pool = nullptr; }

using Letter = const char*;
using Int = const int&;

#define BERTH_DEFINE_GER(name, T, conjugates)                                                         \
  extern "C" void name(Int m, Int n, const T& alpha, T* x, Int incx, T* y, Int incy, T* a, Int lda) { \
    Ger(alpha, Strided(x, m, incx), Strided(y, n, incy), conjugates, ColumnMajor(a, m, n, lda));      \
  }

#define BERTH_DEFINE_TRIANGULAR(name, T, solves)                                                                \
  extern "C" void name(Letter side, Letter uplo, Letter trans, Letter diag, Int m, Int n, const T& alpha, T* a, \
                       Int lda, T* b, Int ldb) {                                                                \
    TrsmOrTrmm(solves, side, uplo, trans, diag, alpha, a, lda, ColumnMajor(b, m, n, ldb));                      \
  }

// `symmetry` is sy for a real type and he for a complex one.
#define BERTH_DEFINE_BLAS(prefix, symmetry, T)                                                                         \
  extern "C" void prefix##gemm_(Letter transa, Letter transb, Int m, Int n, Int k, const T& alpha, T* a, Int lda,      \
                                T* b, Int ldb, const T& beta, T* c, Int ldc) {                                         \
    Scale(beta, ColumnMajor(c, m, n, ldc));                                                                            \
    AddProduct(alpha, Transformed(transa, a, m, k, lda), Transformed(transb, b, k, n, ldb), ColumnMajor(c, m, n, ldc), \
               *current_pool);                                                                                         \
  }                                                                                                                    \
  extern "C" void prefix##gemv_(Letter trans, Int m, Int n, const T& alpha, T* a, Int lda, T* x, Int incx,             \
                                const T& beta, T* y, Int incy) {                                                       \
    Gemv(trans, ColumnMajor(a, m, n, lda), alpha, x, incx, beta, y, incy);                                             \
  }                                                                                                                    \
  extern "C" void prefix##symmetry##mv_(Letter uplo, Int n, const T& alpha, T* a, Int lda, T* x, Int incx,             \
                                        const T& beta, T* y, Int incy) {                                               \
    Hemv(Is(uplo, 'L'), alpha, ColumnMajor(a, n, n, lda), Strided(x, n, incx), beta, Strided(y, n, incy));             \
  }                                                                                                                    \
  extern "C" void prefix##symmetry##r2k_(Letter uplo, Letter trans, Int n, Int k, const T& alpha, T* a, Int lda, T* b, \
                                         Int ldb, const RealOf<T>& beta, T* c, Int ldc) {                              \
    Her2k(Is(uplo, 'L'), alpha, Transformed(trans, a, n, k, lda), Transformed(trans, b, n, k, ldb), beta,              \
          ColumnMajor(c, n, n, ldc));                                                                                  \
  }                                                                                                                    \
  BERTH_DEFINE_TRIANGULAR(prefix##trmm_, T, false)                                                                     \
  BERTH_DEFINE_TRIANGULAR(prefix##trsm_, T, true)

BERTH_DEFINE_BLAS(s, sy, float)
BERTH_DEFINE_BLAS(d, sy, double)
BERTH_DEFINE_BLAS(c, he, std::complex<float>)
BERTH_DEFINE_BLAS(z, he, std::complex<double>)
BERTH_DEFINE_GER(sger_, float, false)
BERTH_DEFINE_GER(dger_, double, false)
BERTH_DEFINE_GER(cgeru_, std::complex<float>, false)
BERTH_DEFINE_GER(zgeru_, std::complex<double>, false)
BERTH_DEFINE_GER(cgerc_, std::complex<float>, true)
BERTH_DEFINE_GER(zgerc_, std::complex<double>, true)

}  // namespace berth::cpu
