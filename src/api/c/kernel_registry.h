#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

namespace berth::c {

struct RegisteredKernel;

// The kernels that have been registered for one device's ops. Any number of threads may use it at once.
class KernelRegistry {
 public:
  using Kernels = absl::InlinedVector<std::shared_ptr<const RegisteredKernel>, 2>;

  void Add(const std::string& op_name, std::shared_ptr<const RegisteredKernel> kernel);
  // Calls that are under way keep the kernel alive.
  void Remove(const std::string& op_name, const RegisteredKernel* kernel) noexcept;
  // The newest first.
  Kernels Find(const std::string& op_name) const;

 private:
  mutable std::mutex mutex_;
  absl::flat_hash_map<std::string, Kernels> by_op_;  // No list is empty.
  std::atomic<bool> is_empty_ = true;                // Spares most programs the lock.
};

}  // namespace berth::c
