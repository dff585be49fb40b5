#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/executable.h"

namespace berth {

// A module whose shapes may depend on its arguments. It is compiled for the arguments that arrive, and the versions
// that were used last are kept. Any number of threads may use it at once.
class PolymorphicExecutable {
 public:
  static constexpr size_t kDefaultCapacity = 32;

  // The module must outlive this object. At most `capacity` versions are kept. The arguments fill in the
  // parts of `options` that describe them.
  PolymorphicExecutable(const Module& module, Device& device, CompileOptions options = {},
                        size_t capacity = kDefaultCapacity);

  // The version for the shapes of `arguments`, and for the values of those that the program computes a shape from.
  // It stays usable after the cache has dropped it.
  std::shared_ptr<const Executable> For(std::span<const Buffer> arguments) const;

  std::vector<Buffer> Run(std::span<const Buffer> arguments, Trace* trace = nullptr) const {
    return For(arguments)->Run(arguments, trace);
  }

 private:
  struct Version {
    CompileOptions options;
    std::shared_ptr<const Executable> executable;
  };

  CompileOptions OptionsFor(std::span<const Buffer> arguments) const;
  // Needs the lock. Null if there is no such version.
  std::shared_ptr<const Executable> Touch(const CompileOptions& options) const;

  const Module& module_;
  Device& device_;
  CompileOptions options_;
  size_t capacity_;
  std::vector<bool> decides_shapes_;  // By the id of a value of the entry function.

  mutable std::mutex mutex_;
  mutable std::list<Version> versions_;  // The most recently used first.
};

}  // namespace berth
