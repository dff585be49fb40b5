#include "backends/cpu/host_memory.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>

#include "base/error.h"
#include "base/math.h"

namespace berth::cpu {
namespace {

constexpr int64_t kPageSize = 4096;
constexpr int64_t kHugePageSize = 2 << 20;
// malloc recycles smaller blocks well, and returns larger ones to the system too eagerly.
constexpr int64_t kMinCachedSize = 32 << 10;
constexpr int64_t kMaxCachedBytes = int64_t{1} << 30;
// How far the cache may raise the process's peak memory.
constexpr int64_t kMaxExcessBytes = 8 << 20;

struct Mapping {
  std::byte* address;
  int64_t size;
};

Error AllocationFailure(int64_t size) {
  return SystemError(ENOMEM, fmt::format("cannot allocate {} bytes ({:.1f} GiB)", size, size / 0x1p30));
}

// Huge pages cut both the faults on first use and the TLB misses of every later one.
std::optional<Mapping> Map(int64_t size) {
  const int64_t padding = size >= kHugePageSize ? kHugePageSize : 0;
  void* mapped = mmap(nullptr, size + padding, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return std::nullopt;
  auto* start = static_cast<std::byte*>(mapped);
  if (padding == 0) return Mapping{start, size};

  const auto lead = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(start) % kHugePageSize);
  if (lead > 0) munmap(start, lead);
  munmap(start + lead + size, padding - lead);
  madvise(start + lead, size, MADV_HUGEPAGE);
  return Mapping{start + lead, size};
}

class MappingCache {
 public:
  // Never destroyed, because arrays may be freed while the process exits.
  static MappingCache& Get() {
    static auto* const cache = new MappingCache;
    return *cache;
  }

  Mapping Take(int64_t size) {
    const std::lock_guard lock(mutex_);
    const auto fit = free_.lower_bound(size);
    if (fit != free_.end() && fit->first <= size + size / 4) {
      const Mapping mapping{fit->second, fit->first};
      free_.erase(fit);
      free_bytes_ -= mapping.size;
      NoteUsed(mapping.size);
      return mapping;
    }
    ShrinkTo(std::max<int64_t>(peak_bytes_ - used_bytes_ - size, 0) + kMaxExcessBytes);
    std::optional<Mapping> mapping = Map(size);
    if (!mapping) {
      ShrinkTo(0);
      mapping = Map(size);
    }
    if (!mapping) throw AllocationFailure(size);
    NoteUsed(size);
    return *mapping;
  }

  void Return(Mapping mapping) {
    const std::lock_guard lock(mutex_);
    // In front of its equals, so that the block that is warmest in the caches is taken first.
    free_.emplace_hint(free_.lower_bound(mapping.size), mapping.size, mapping.address);
    free_bytes_ += mapping.size;
    used_bytes_ -= mapping.size;
    ShrinkTo(kMaxCachedBytes);
  }

 private:
  void NoteUsed(int64_t size) {
    used_bytes_ += size;
    peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  }

  void ShrinkTo(int64_t bytes) {
    while (free_bytes_ > bytes) {
      const auto largest = std::prev(free_.end());
      munmap(largest->second, largest->first);
      free_bytes_ -= largest->first;
      free_.erase(largest);
    }
  }

  std::mutex mutex_;
  std::multimap<int64_t, std::byte*> free_;  // By size.
  int64_t free_bytes_ = 0;
  int64_t used_bytes_ = 0;
  int64_t peak_bytes_ = 0;
};

}  // namespace

HostMemory::HostMemory(int64_t size) {
  if (size >= kMinCachedSize) {
    const Mapping mapping = MappingCache::Get().Take(RoundUp(size + kReadableSlack, kPageSize));
    address_ = block_ = mapping.address;
    capacity_ = mapping.size;
    return;
  }
  // Aligning by hand is several times quicker than aligned_alloc, which misses malloc's per-thread cache.
  block_ = static_cast<std::byte*>(std::malloc(size + kAlignment + kReadableSlack));
  if (block_ == nullptr) throw AllocationFailure(size);
  address_ = block_ + -reinterpret_cast<uintptr_t>(block_) % kAlignment;
}

HostMemory::~HostMemory() {
  if (capacity_ == 0) {
    std::free(block_);
  } else {
    MappingCache::Get().Return({block_, capacity_});
  }
}

std::byte* ThreadScratch(int64_t size) {
  thread_local std::optional<HostMemory> memory;
  thread_local int64_t capacity = -1;
  if (size > capacity) {
    capacity = -1;
    memory.emplace(size);
    capacity = size;
  }
  return memory->address();
}

}  // namespace berth::cpu
