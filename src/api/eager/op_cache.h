#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "runtime/executable.h"

namespace berth {

// An op that IsEagerOp, with its attributes.
class EagerOp {
 public:
  EagerOp(std::string name, Attributes attributes);

 private:
  friend class OpCache;

  std::string name_;
  Attributes attributes_;
  absl::InlinedVector<int64_t, 4> key_;  // The rest as text, after its length.
};

// The single ops that one device has compiled lately. Any number of threads may use it at once.
class OpCache {
 public:
  static constexpr size_t kDefaultCapacity = 2048;

  explicit OpCache(Device& device, size_t capacity = kDefaultCapacity) : device_(device), capacity_(capacity) {}

  // Both throw if the op cannot take such operands.
  std::shared_ptr<const Executable> Compiled(const EagerOp& op, std::span<const Buffer> operands);
  // Compiles nothing for the device, so it also serves ops that the device can run only with a kernel of its own.
  std::vector<Type> ResultTypes(const EagerOp& op, std::span<const Buffer> operands);

 private:
  struct Entry {
    std::vector<Type> result_types;
    std::shared_ptr<const Executable> executable;  // Null until it is needed.
    uint64_t last_use = 0;
  };

  // Both need the lock.
  Entry* Touch(absl::string_view key);
  Entry& Add(absl::string_view key);

  Device& device_;
  size_t capacity_;

  std::mutex mutex_;
  absl::flat_hash_map<std::string, Entry> entries_;
  uint64_t clock_ = 0;
};

}  // namespace berth
