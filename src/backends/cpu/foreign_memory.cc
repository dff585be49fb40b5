#include "backends/cpu/foreign_memory.h"

#include <cstdint>

#include "backends/cpu/host_memory.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace berth::cpu {
namespace {

// The hardware guards memory by the page, so the rest of a page can be read wherever its start can. AddressSanitizer
// guards it by the byte, and knows which.
bool IsSlackReadable(const std::byte* end) {
#ifdef __SANITIZE_ADDRESS__
  if (__asan_region_is_poisoned(const_cast<std::byte*>(end), kReadableSlack) != nullptr) return false;
#endif
  constexpr uintptr_t kSmallestPage = 4096;
  const uintptr_t last = reinterpret_cast<uintptr_t>(end) - 1;
  return last / kSmallestPage == (last + kReadableSlack) / kSmallestPage;
}

}  // namespace

bool CanReadInPlace(std::span<const std::byte> bytes) {
  return !bytes.empty() && IsSlackReadable(bytes.data() + bytes.size());
}

}  // namespace berth::cpu
