#include "backends/cpu/machine_code/code_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/math.h"

namespace berth::cpu {
namespace {

// Pages that are never touched cost nothing, and a process may have only so many mappings.
constexpr int64_t kChunkBytes = 256 << 10;
constexpr int64_t kFunctionAlignment = 64;

}  // namespace

CodeMemory::~CodeMemory() {
  for (const std::span<uint8_t> chunk : chunks_) munmap(chunk.data(), chunk.size());
}

uint8_t* CodeMemory::Add(std::span<const uint8_t> code) {
  const size_t size = RoundUp(std::ssize(code), kFunctionAlignment);
  if (size > free_.size()) {
    const size_t bytes = RoundUp(static_cast<int64_t>(size), kChunkBytes);
    void* chunk = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk == MAP_FAILED) throw SystemError(errno, "cannot allocate memory for machine code");
    free_ = chunks_.emplace_back(static_cast<uint8_t*>(chunk), bytes);
  }
  uint8_t* const start = free_.data();
  std::ranges::copy(code, start);
  free_ = free_.subspan(size);
  return start;
}

void CodeMemory::Seal() {
  for (const std::span<uint8_t> chunk : chunks_) {
    if (mprotect(chunk.data(), chunk.size(), PROT_READ | PROT_EXEC) != 0) {
      throw SystemError(errno, "cannot make machine code executable")
          .WithAdvice("Allow this process to execute generated code, or set BERTH_CPU_ISA=sse4, which generates none.");
    }
  }
}

}  // namespace berth::cpu
