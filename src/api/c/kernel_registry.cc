#include "api/c/kernel_registry.h"

#include <algorithm>

namespace berth::c {

void KernelRegistry::Add(const std::string& op_name, std::shared_ptr<const RegisteredKernel> kernel) {
  const std::lock_guard lock(mutex_);
  Kernels& kernels = by_op_[op_name];
  kernels.insert(kernels.begin(), std::move(kernel));
  is_empty_ = false;
}

void KernelRegistry::Remove(const std::string& op_name, const RegisteredKernel* kernel) noexcept {
  const std::lock_guard lock(mutex_);
  const auto entry = by_op_.find(op_name);
  Kernels& kernels = entry->second;
  kernels.erase(std::ranges::find(kernels, kernel, &std::shared_ptr<const RegisteredKernel>::get));
  if (kernels.empty()) by_op_.erase(entry);
  is_empty_ = by_op_.empty();
}

KernelRegistry::Kernels KernelRegistry::Find(const std::string& op_name) const {
  if (is_empty_) return {};
  const std::lock_guard lock(mutex_);
  const auto entry = by_op_.find(op_name);
  return entry == by_op_.end() ? Kernels() : entry->second;
}

}  // namespace berth::c
