#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "runtime/device.h"

namespace berth::cpu {

// Every block starts on a cache line, and this many bytes after its end can be read, so that kernels load whole
// vectors and mask only their stores.
inline constexpr int64_t kAlignment = 64;
inline constexpr int64_t kReadableSlack = 64;

// Uninitialised host memory. Large blocks are kept for reuse when freed, since fresh pages cost more to touch than
// most kernels take to fill them.
class HostMemory final : public Allocation {
 public:
  HostMemory() = default;
  // Throws if the memory cannot be had.
  explicit HostMemory(int64_t size);
  ~HostMemory() override;
  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;

  std::byte* address() const override { return address_; }
  bool is_owned() const override { return true; }

 private:
  std::byte* block_ = nullptr;
  std::byte* address_ = nullptr;
  int64_t capacity_ = 0;
};

// At least `size` bytes that belong to the calling thread until it calls this again.
std::byte* ThreadScratch(int64_t size);

}  // namespace berth::cpu
