#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device.h"

namespace berth::pjrt {

struct DeviceHandle;
struct MemoryMethods;

// A kind of memory on a device. JAX programs may move arrays between kinds; on a CPU they are all the same memory, so
// the kind is only a label that a buffer carries.
struct Memory {
  const MemoryMethods* methods = nullptr;  // The client expects this first.
  DeviceHandle* device = nullptr;
  int id = 0;
  int kind_id = 0;
  std::string_view kind;
  std::string text;

  // What the client attached, by keys of its choosing.
  std::mutex attachments_mutex;
  std::map<const void*, std::shared_ptr<void>> attachments;
};

// The memory that a device's arrays hold. Safe to use from any thread.
class ArrayUsage {
 public:
  struct Totals {
    int64_t bytes = 0;
    int64_t peak_bytes = 0;
    int64_t array_count = 0;  // Of all that there have been.
    int64_t largest_bytes = 0;
  };

  void Add(int64_t bytes);
  void Remove(int64_t bytes);
  Totals totals() const;

 private:
  mutable std::mutex mutex_;
  Totals totals_;
};

// Serves as PJRT's device and as its device description.
struct DeviceHandle {
  // `device` is null for one in another process.
  DeviceHandle(Device* device, int id, int process);
  DeviceHandle(const DeviceHandle&) = delete;
  DeviceHandle& operator=(const DeviceHandle&) = delete;
  ~DeviceHandle() = default;

  Memory& default_memory() const { return *memories.front(); }
  // Throws if the device is in another process.
  Device& local() const;
  // Throws if the device has no memory of that kind.
  Memory& MemoryOfKind(std::string_view kind) const;

  Device* device;
  int id;
  int process;
  std::string kind;
  std::string short_text;
  std::string long_text;
  std::vector<Memory> memory_storage;
  std::vector<Memory*> memories;
  // Shared, because at exit a client may let go of its arrays last.
  std::shared_ptr<ArrayUsage> usage = std::make_shared<ArrayUsage>();
};

}  // namespace berth::pjrt
