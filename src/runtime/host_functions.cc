#include "runtime/host_functions.h"

#include <map>
#include <mutex>
#include <utility>

#include "base/error.h"

namespace berth {
namespace {

HostFunction BindNothing(const HostCallSite& /*site*/) {
  return [](std::span<std::byte* const> /*operands*/, std::span<std::byte* const> /*results*/) {};
}

class Registry {
 public:
  // Never destroyed, because other threads may compile while the process exits.
  static Registry& Get() {
    static auto* const registry = new Registry;
    return *registry;
  }

  void Set(const std::string& name, HostFunctionBinder binder) {
    const std::lock_guard lock(mutex_);
    binders_[name] = std::move(binder);
  }

  HostFunctionBinder Find(const std::string& name) const {
    const std::lock_guard lock(mutex_);
    const auto entry = binders_.find(name);
    return entry == binders_.end() ? nullptr : entry->second;
  }

 private:
  mutable std::mutex mutex_;
  // JAX calls dce_sink only to have its operand computed.
  std::map<std::string, HostFunctionBinder> binders_ = {{"dce_sink", BindNothing}};
};

}  // namespace

void RegisterHostFunction(const std::string& name, HostFunctionBinder binder) {
  Registry::Get().Set(name, std::move(binder));
}

HostFunction BindHostFunction(const std::string& name, const HostCallSite& site) {
  const HostFunctionBinder binder = Registry::Get().Find(name);
  if (!binder) {
    throw Unimplemented("there is no custom call named '{}'", name)
        .WithAdvice("Under JAX, register a handler for it with jax.ffi.register_ffi_target, for the platform cpu.");
  }
  return binder(site);
}

}  // namespace berth
