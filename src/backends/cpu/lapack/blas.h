// LAPACK spends most of its time in a few routines of BLAS. blas.cc defines those on Berth's kernels, and the linker
// takes only the others from the reference BLAS.
#pragma once

#include "base/thread_pool.h"

namespace berth::cpu {

// One must exist on a thread that calls LAPACK. It names the pool that large products are spread over.
class BlasThreads {
 public:
  explicit BlasThreads(ThreadPool& pool);
  ~BlasThreads();
  BlasThreads(const BlasThreads&) = delete;
  BlasThreads& operator=(const BlasThreads&) = delete;
};

}  // namespace berth::cpu
