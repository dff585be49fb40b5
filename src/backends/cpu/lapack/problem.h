// One matrix of a batched call of LAPACK, with the workspace that it shares with the next.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <string_view>

#include "backends/cpu/host_memory.h"
#include "backends/cpu/lapack/fortran.h"
#include "backends/cpu/primitives/primitives.h"
#include "base/error.h"

namespace berth::cpu {

// The least distance between columns that LAPACK accepts for a matrix with so many rows.
inline int Leading(int rows) { return std::max(rows, 1); }

// Matrices are column-major.
template <typename T>
class Problem {
 public:
  using Real = RealOf<T>;

  explicit Problem(const PrimitiveCall& call) : call_(call), batch_rank_(call.primitive.attributes.Int("batch_rank")) {
    for (const Type& type : call.primitive.operand_types) operand_bytes_.push_back(BytesOfOne(type));
    for (const Type& type : call.primitive.result_types) result_bytes_.push_back(BytesOfOne(type));
  }

  // Clears that matrix's results, so that those which a routine skips are the same on every run.
  void MoveTo(int64_t index) {
    index_ = index;
    for (size_t i = 0; i < result_bytes_.size(); ++i) std::fill_n(Result<std::byte>(i), result_bytes_[i], std::byte{0});
  }

  int OperandSize(size_t operand, int axis) const { return call_.operand_type(operand).dim(batch_rank_ + axis); }
  int ResultSize(size_t result, int axis) const { return call_.primitive.result_types[result].dim(batch_rank_ + axis); }
  int rows() const { return OperandSize(0, 0); }
  int columns() const { return OperandSize(0, 1); }

  int Option(std::string_view name) const { return call_.primitive.attributes.Int(name); }
  char Letter(std::string_view name) const { return static_cast<char>(Option(name)); }

  template <typename U = T>
  const U* Operand(size_t i) const {
    return reinterpret_cast<const U*>(call_.operands[i] + index_ * operand_bytes_[i]);
  }
  template <typename U = T>
  U* Result(size_t i) const {
    return reinterpret_cast<U*>(call_.results[i] + index_ * result_bytes_[i]);
  }
  // The result, holding a copy of the operand for a routine to overwrite.
  template <typename U = T>
  U* Overwritten(size_t operand, size_t result) const {
    std::copy_n(Operand<std::byte>(operand), operand_bytes_[operand], Result<std::byte>(result));
    return Result<U>(result);
  }
  void SetInfo(int info) const { *Result<int>(result_bytes_.size() - 1) = info; }

  // The iterative routines may never end on a matrix that is not finite, so it is refused as a bad argument.
  bool RefusesMatrix() const {
    const Real* parts = Operand<Real>(0);
    if (std::all_of(parts, parts + operand_bytes_[0] / sizeof(Real), [](Real x) { return std::isfinite(x); }))
      return false;
    constexpr int kBadMatrix = -4;
    SetInfo(kBadMatrix);
    return true;
  }

  // Arrays of at least `count` elements, whose contents are lost by asking for a longer one.
  T* Elements(int64_t count) { return Reserve<T>(elements_, count); }
  Real* Reals(int64_t count) { return Reserve<Real>(reals_, count); }
  int* Integers(int64_t count) { return Reserve<int>(integers_, count); }

  // Runs `routine(work, work_size)`. For the first matrix, first asks it how much workspace it would like.
  template <typename Routine>
  int WithWork(Routine routine) {
    if (work_size_ == 0) {
      T wanted = 1;
      if (const int info = routine(&wanted, -1); info != 0) return info;
      // The size comes as a float, which may have been rounded down.
      work_size_ = CheckedSize(std::max<double>(std::real(wanted), 1) * (1 + std::numeric_limits<float>::epsilon()));
    }
    return routine(Reserve<T>(work_, work_size_), work_size_);
  }

  static int CheckedSize(double count) {
    if (count > std::numeric_limits<int>::max()) {
      throw ResourceExhausted("LAPACK needs a workspace of {} elements, and can count only to 2^31 - 1", count)
          .WithAdvice("Decompose a smaller matrix.");
    }
    return static_cast<int>(count);
  }

 private:
  struct Array {
    std::optional<HostMemory> memory;
    int64_t count = 0;
  };

  template <typename U>
  static U* Reserve(Array& array, int64_t count) {
    if (!array.memory || array.count < count) {
      array.count = CheckedSize(std::max<int64_t>(count, 1));
      array.memory.emplace(array.count * sizeof(U));
    }
    return reinterpret_cast<U*>(array.memory->address());
  }

  int64_t BytesOfOne(const Type& type) const {
    return Product(std::span(type.dims()).subspan(batch_rank_)) * ByteWidth(type.element());
  }

  const PrimitiveCall& call_;
  int64_t batch_rank_;
  absl::InlinedVector<int64_t, 6> operand_bytes_;
  absl::InlinedVector<int64_t, 6> result_bytes_;
  int64_t index_ = 0;
  int work_size_ = 0;
  Array work_;
  Array elements_;
  Array reals_;
  Array integers_;
};

}  // namespace berth::cpu
