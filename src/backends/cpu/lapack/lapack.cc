// Each function here hands one matrix to a routine, with its arguments in the order of LAPACK's manual.
#include "backends/cpu/lapack/lapack.h"

#include <numeric>

#include "backends/cpu/lapack/blas.h"
#include "backends/cpu/lapack/problem.h"

namespace berth::cpu {

BERTH_FORTRAN_ROUTINE(kGees, gees, gees);
BERTH_FORTRAN_ROUTINE(kGeev, geev, geev);
BERTH_FORTRAN_ROUTINE(kGehrd, gehrd, gehrd);
BERTH_FORTRAN_ROUTINE(kGeqp3, geqp3, geqp3);
BERTH_FORTRAN_ROUTINE(kGeqr2, geqr2, geqr2);
BERTH_FORTRAN_ROUTINE(kGeqrf, geqrf, geqrf);
BERTH_FORTRAN_ROUTINE(kGesdd, gesdd, gesdd);
BERTH_FORTRAN_ROUTINE(kGesvd, gesvd, gesvd);
BERTH_FORTRAN_ROUTINE(kGetf2, getf2, getf2);
BERTH_FORTRAN_ROUTINE(kGetrf, getrf, getrf);
BERTH_FORTRAN_ROUTINE(kGtsv, gtsv, gtsv);
BERTH_FORTRAN_ROUTINE(kGttrf, gttrf, gttrf);
BERTH_FORTRAN_ROUTINE(kGttrs, gttrs, gttrs);
BERTH_FORTRAN_ROUTINE(kOrg2r, org2r, ung2r);
BERTH_FORTRAN_ROUTINE(kOrgqr, orgqr, ungqr);
BERTH_FORTRAN_ROUTINE(kOrmqr, ormqr, unmqr);
BERTH_FORTRAN_ROUTINE(kSyevd, syevd, heevd);
BERTH_FORTRAN_ROUTINE(kSytrd, sytrd, hetrd);

namespace {

// Up to this many columns, choosing a block size takes a blocked routine longer than blocks save.
constexpr int kMaxUnblockedColumns = 32;

// For the calls that have no result to report in.
void RequireValidSizes(int info, std::string_view routine) {
  if (info < 0) {
    throw InvalidArgument("LAPACK's {} refused its argument {}", routine, -info)
        .WithAdvice("Give no more reflectors than the matrix that holds them has rows or columns.");
  }
}

// LU.

template <typename T>
void Getrf(Problem<T>& p) {
  const FortranRoutine& routine = p.columns() <= kMaxUnblockedColumns ? kGetf2 : kGetrf;
  p.SetInfo(CallFortran<T>(routine, p.rows(), p.columns(), p.Overwritten(0, 0), Leading(p.rows()),
                           p.template Result<int>(1)));
}

// The pivots count from zero. One that is out of range exchanges nothing.
void PivotsToPermutation(Problem<float>& p) {
  const int* pivots = p.Operand<int>(0);
  int* permutation = p.Result<int>(0);
  const int size = p.ResultSize(0, 0);
  std::iota(permutation, permutation + size, 0);
  for (int i = 0; i < std::min(p.rows(), size); ++i) {
    if (pivots[i] >= 0 && pivots[i] < size) std::swap(permutation[i], permutation[pivots[i]]);
  }
}

// QR.

template <typename T>
void Geqrf(Problem<T>& p) {
  const int m = p.rows();
  const int n = p.columns();
  T* a = p.Overwritten(0, 0);
  if (n <= kMaxUnblockedColumns) {
    CallFortran<T>(kGeqr2, m, n, a, Leading(m), p.Result(1), p.Elements(n));
  } else {
    p.WithWork([&](T* work, int size) { return CallFortran<T>(kGeqrf, m, n, a, Leading(m), p.Result(1), work, size); });
  }
}

template <typename T>
void Geqp3(Problem<T>& p) {
  const int m = p.rows();
  const int n = p.columns();
  T* a = p.Overwritten(0, 0);
  int* order = p.template Overwritten<int>(1, 1);
  if (m == 0) return std::iota(order, order + n, 1);
  p.WithWork([&](T* work, int size) {
    if constexpr (kIsReal<T>) {
      return CallFortran<T>(kGeqp3, m, n, a, m, order, p.Result(2), work, size);
    } else {
      return CallFortran<T>(kGeqp3, m, n, a, m, order, p.Result(2), work, size, p.Reals(2L * n));
    }
  });
}

template <typename T>
void Orgqr(Problem<T>& p) {
  const int m = p.rows();
  const int n = p.columns();
  const int k = p.OperandSize(1, 0);
  T* a = p.Overwritten(0, 0);
  const auto blocked = [&](T* work, int size) {
    return CallFortran<T>(kOrgqr, m, n, k, a, Leading(m), p.Operand(1), work, size);
  };
  RequireValidSizes(n <= kMaxUnblockedColumns
                        ? CallFortran<T>(kOrg2r, m, n, k, a, Leading(m), p.Operand(1), p.Elements(n))
                        : p.WithWork(blocked),
                    "orgqr");
}

template <typename T>
void Ormqr(Problem<T>& p) {
  const char side = p.Option("left") != 0 ? 'L' : 'R';
  const char adjoint = kIsReal<T> ? 'T' : 'C';
  const char transposition = p.Option("transpose") != 0 ? adjoint : 'N';
  const int m = p.OperandSize(2, 0);
  const int n = p.OperandSize(2, 1);
  const int k = p.OperandSize(1, 0);
  constexpr int kBadCount = -5;
  if (k > p.columns()) RequireValidSizes(kBadCount, "ormqr");
  // The routine writes to the reflectors while it works, and others may be reading the operand.
  const int64_t count = int64_t{p.rows()} * k;
  T* reflectors = p.Elements(count);
  std::copy_n(p.Operand(0), count, reflectors);
  T* c = p.Overwritten(2, 0);
  const auto routine = [&](T* work, int size) {
    return CallFortran<T>(kOrmqr, side, transposition, m, n, k, reflectors, Leading(p.rows()), p.Operand(1), c,
                          Leading(m), work, size);
  };
  RequireValidSizes(p.WithWork(routine), "ormqr");
}

// Singular values.

// Calls gesdd or gesvd, which differ in the arguments that come first and last.
template <typename T, typename... Jobs>
int CallSvd(Problem<T>& p, const FortranRoutine& routine, auto workspaces, Jobs... jobs) {
  T* a = p.Overwritten(0, 0);
  return p.WithWork([&](T* work, int size) {
    const auto call = [&](auto... last) {
      return CallFortran<T>(routine, jobs..., p.rows(), p.columns(), a, Leading(p.rows()),
                            p.template Result<RealOf<T>>(1), p.Result(2), Leading(p.rows()), p.Result(3),
                            Leading(p.ResultSize(3, 0)), work, size, last...);
    };
    return std::apply(call, workspaces);
  });
}

template <typename T>
void Gesdd(Problem<T>& p) {
  if (p.RefusesMatrix()) return;
  const char job = p.Letter("mode");
  const int64_t least = std::min(p.rows(), p.columns());
  const int64_t most = std::max(p.rows(), p.columns());
  if constexpr (kIsReal<T>) {
    p.SetInfo(CallSvd(p, kGesdd, std::tuple(p.Integers(8 * least)), job));
  } else {
    const int64_t reals = least * (job == 'N' ? 7 : std::max(5 * least + 7, 2 * most + 2 * least + 1));
    p.SetInfo(CallSvd(p, kGesdd, std::tuple(p.Reals(reals), p.Integers(8 * least)), job));
  }
}

template <typename T>
void Gesvd(Problem<T>& p) {
  if (p.RefusesMatrix()) return;
  const char job = p.Letter("mode");
  if constexpr (kIsReal<T>) {
    p.SetInfo(CallSvd(p, kGesvd, std::tuple(), job, job));
  } else {
    p.SetInfo(CallSvd(p, kGesvd, std::tuple(p.Reals(5L * std::min(p.rows(), p.columns()))), job, job));
  }
}

// Eigenvalues.

template <typename T>
void Syevd(Problem<T>& p) {
  const char job = p.Letter("mode");
  const char triangle = p.Letter("uplo");
  const int n = p.rows();
  T* a = p.Overwritten(0, 0);
  auto* values = p.template Result<RealOf<T>>(1);
  const int integers = p.CheckedSize(3 + 5.0 * n);
  // LAPACK works its own workspace out in 32 bits, so this must be checked for real matrices too.
  const int reals = p.CheckedSize(1 + 6.0 * n + 2.0 * n * n);
  p.SetInfo(p.WithWork([&](T* work, int size) {
    if constexpr (kIsReal<T>) {
      return CallFortran<T>(kSyevd, job, triangle, n, a, Leading(n), values, work, size, p.Integers(integers),
                            integers);
    } else {
      return CallFortran<T>(kSyevd, job, triangle, n, a, Leading(n), values, work, size, p.Reals(reals), reals,
                            p.Integers(integers), integers);
    }
  }));
}

// For a pair of conjugate eigenvalues, LAPACK gives the real and the imaginary part of one vector as two columns.
template <typename T>
void UnpackEigenvectors(int64_t n, const T* imaginary_parts, const T* packed, std::complex<T>* vectors) {
  for (int64_t j = 0; j < n; ++j) {
    if (imaginary_parts[j] == 0 || j + 1 == n) {
      std::copy_n(packed + j * n, n, vectors + j * n);
      continue;
    }
    for (int64_t i = j * n; i < (j + 1) * n; ++i) {
      vectors[i] = {packed[i], packed[i + n]};
      vectors[i + n] = std::conj(vectors[i]);
    }
    ++j;
  }
}

template <typename T>
void Geev(Problem<T>& p) {
  if (p.RefusesMatrix()) return;
  const char left_job = p.Letter("compute_left");
  const char right_job = p.Letter("compute_right");
  const int n = p.rows();
  const int64_t count = int64_t{n} * n;
  T* a = p.Elements(kIsReal<T> ? 3 * count : count);
  std::copy_n(p.Operand(0), count, a);
  if constexpr (kIsReal<T>) {
    T* left = a + count;
    T* right = left + count;
    const int info = p.WithWork([&](T* work, int size) {
      return CallFortran<T>(kGeev, left_job, right_job, n, a, Leading(n), p.Result(0), p.Result(1), left, Leading(n),
                            right, Leading(n), work, size);
    });
    if (info == 0 && left_job == 'V') UnpackEigenvectors(n, p.Result(1), left, p.template Result<std::complex<T>>(2));
    if (info == 0 && right_job == 'V') UnpackEigenvectors(n, p.Result(1), right, p.template Result<std::complex<T>>(3));
    p.SetInfo(info);
  } else {
    p.SetInfo(p.WithWork([&](T* work, int size) {
      return CallFortran<T>(kGeev, left_job, right_job, n, a, Leading(n), p.Result(0), p.Result(1), Leading(n),
                            p.Result(2), Leading(n), work, size, p.Reals(2L * n));
    }));
  }
}

template <typename T>
void Gees(Problem<T>& p) {
  if (p.RefusesMatrix()) return;
  const char job = p.Letter("mode");
  const int n = p.rows();
  T* a = p.Overwritten(0, 0);
  const void* unused_for_sorting = nullptr;
  int sorted_count = 0;
  p.SetInfo(p.WithWork([&](T* work, int size) {
    if constexpr (kIsReal<T>) {
      return CallFortran<T>(kGees, job, 'N', unused_for_sorting, n, a, Leading(n), &sorted_count, p.Result(2),
                            p.Result(3), p.Result(1), Leading(n), work, size, unused_for_sorting);
    } else {
      return CallFortran<T>(kGees, job, 'N', unused_for_sorting, n, a, Leading(n), &sorted_count, p.Result(2),
                            p.Result(1), Leading(n), work, size, p.Reals(n), unused_for_sorting);
    }
  }));
}

// Hessenberg and tridiagonal forms.

template <typename T>
void Gehrd(Problem<T>& p) {
  const int n = p.rows();
  T* a = p.Overwritten(0, 0);
  p.SetInfo(p.WithWork([&](T* work, int size) {
    return CallFortran<T>(kGehrd, n, p.Option("low"), p.Option("high"), a, Leading(n), p.Result(1), work, size);
  }));
}

template <typename T>
void Sytrd(Problem<T>& p) {
  const int n = p.rows();
  T* a = p.Overwritten(0, 0);
  p.SetInfo(p.WithWork([&](T* work, int size) {
    return CallFortran<T>(kSytrd, p.Letter("uplo"), n, a, Leading(n), p.template Result<RealOf<T>>(1),
                          p.template Result<RealOf<T>>(2), p.Result(3), work, size);
  }));
}

// The lower diagonal starts with an element that lies outside the matrix.
template <typename T>
void Gtsv(Problem<T>& p) {
  const int n = p.rows();
  p.SetInfo(CallFortran<T>(kGtsv, n, p.OperandSize(3, 1), p.Overwritten(0, 0) + 1, p.Overwritten(1, 1),
                           p.Overwritten(2, 2), p.Overwritten(3, 3), Leading(n)));
}

// Solves even a singular system, by raising each pivot that is lost in rounding to the size of that rounding.
template <typename T>
void PerturbedGtsv(Problem<T>& p) {
  using Real = RealOf<T>;
  const int n = p.rows();
  if (n == 0) return;
  T* lower = p.Elements(4L * n);
  T* diagonal = std::copy_n(p.Operand(0), n, lower);
  T* upper = std::copy_n(p.Operand(1), n, diagonal);
  T* second_upper = std::copy_n(p.Operand(2), n, upper);
  std::fill_n(second_upper - 1, n + 1, T{0});
  int* pivots = p.Integers(n);
  CallFortran<T>(kGttrf, n, lower + 1, diagonal, upper, second_upper, pivots);

  Real largest = 0;
  for (const T* u = diagonal; u != second_upper + n; ++u) largest = std::max(largest, std::abs(*u));
  const Real least_pivot = std::numeric_limits<Real>::epsilon() * (largest > 0 ? largest : 1);
  for (T& pivot : std::span(diagonal, n)) {
    if (std::abs(pivot) < least_pivot) pivot = pivot == T{0} ? least_pivot : pivot / std::abs(pivot) * least_pivot;
  }
  CallFortran<T>(kGttrs, 'N', n, p.OperandSize(3, 1), lower + 1, diagonal, upper, second_upper, pivots,
                 p.Overwritten(3, 0), n);
}

// Batches.

template <typename T>
void SolveEach(const PrimitiveCall& call, void (*solve)(Problem<T>&)) {
  constexpr int64_t kCyclesPerCall = 200;
  const std::span<const int64_t> dims = call.operand_type(0).dims();
  const int64_t batch_rank = call.primitive.attributes.Int("batch_rank");
  const int64_t count = Product(dims.first(batch_rank));
  const int64_t cycles = kCyclesPerCall + Product(dims.subspan(batch_rank)) * kMaxUnblockedColumns;
  ParallelRanges(call.pool, count, count * cycles, [&](int64_t begin, int64_t end) {
    const BlasThreads threads(call.pool);
    Problem<T> problem(call);
    for (int64_t index = begin; index < end; ++index) {
      problem.MoveTo(index);
      solve(problem);
    }
  });
}

#define BERTH_FOR_EACH_TYPE(solve)                                                                             \
  [](const PrimitiveCall& call) {                                                                              \
    WithFloatOrComplexType(call.operand_type(0).element(), [&]<typename T>(T) { SolveEach(call, solve<T>); }); \
  }

constexpr std::pair<std::string_view, PrimitiveFunction*> kRoutines[] = {
    {"gees", BERTH_FOR_EACH_TYPE(Gees)},
    {"geev", BERTH_FOR_EACH_TYPE(Geev)},
    {"gehrd", BERTH_FOR_EACH_TYPE(Gehrd)},
    {"geqp3", BERTH_FOR_EACH_TYPE(Geqp3)},
    {"geqrf", BERTH_FOR_EACH_TYPE(Geqrf)},
    {"gesdd", BERTH_FOR_EACH_TYPE(Gesdd)},
    {"gesvd", BERTH_FOR_EACH_TYPE(Gesvd)},
    {"getrf", BERTH_FOR_EACH_TYPE(Getrf)},
    {"gtsv", BERTH_FOR_EACH_TYPE(Gtsv)},
    {"orgqr", BERTH_FOR_EACH_TYPE(Orgqr)},
    {"ormqr", BERTH_FOR_EACH_TYPE(Ormqr)},
    {"perturbed_gtsv", BERTH_FOR_EACH_TYPE(PerturbedGtsv)},
    {"pivots_to_permutation", [](const PrimitiveCall& call) { SolveEach(call, PivotsToPermutation); }},
    {"syevd", BERTH_FOR_EACH_TYPE(Syevd)},
    {"sytrd", BERTH_FOR_EACH_TYPE(Sytrd)},
};

}  // namespace

bool IsLapackCall(const Primitive& primitive) { return primitive.attributes.Find("lapack_routine") != nullptr; }

void RunLapackCall(const PrimitiveCall& call) {
  const std::string& wanted = call.primitive.attributes.String("lapack_routine");
  for (const auto& [name, function] : kRoutines) {
    if (name == wanted) return function(call);
  }
  throw Unimplemented("{} is not supported on the CPU", wanted);
}

}  // namespace berth::cpu

// LAPACK's own handler of bad arguments prints and ends the process. With this one, the routine returns its INFO.
extern "C" void xerbla_() {}

// All that these routines need of Fortran's run-time library: joining two strings, and padding them with spaces.
extern "C" void _gfortran_concat_string(size_t size, char* joined, size_t first_size, const char* first,
                                        size_t second_size, const char* second) {
  char* const end = joined + size;
  joined = std::copy_n(first, std::min(first_size, size), joined);
  joined = std::copy_n(second, std::min<size_t>(second_size, end - joined), joined);
  std::fill(joined, end, ' ');
}
