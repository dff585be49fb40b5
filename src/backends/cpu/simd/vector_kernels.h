// The two loops that products of a matrix and a vector come down to, for the best target of this CPU.
#pragma once

#include <cstdint>

namespace berth::cpu {

// T is float, double or a complex of either. The vectors are contiguous, and nothing beyond them is written.
template <typename T>
struct VectorKernels {
  // y += factor * x.
  void (*add_scaled)(int64_t count, T factor, const T* x, T* y);
  // The sum of x * y, or of conj(x) * y.
  T (*dot)(int64_t count, const T* x, bool conjugates_x, const T* y);
};

template <typename T>
const VectorKernels<T>& GetVectorKernels();

}  // namespace berth::cpu
