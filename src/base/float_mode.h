#pragma once

#include <cstdint>

namespace berth {

// While one exists, this thread either treats subnormal floats as zero, or computes with them as IEEE 754 says.
class SubnormalMode {
 public:
  explicit SubnormalMode(bool flushes) : saved_(Read()) {
    Change(saved_, flushes ? saved_ | kFlushBits : saved_ & ~kFlushBits);
  }
  ~SubnormalMode() { Change(Read(), saved_); }
  SubnormalMode(const SubnormalMode&) = delete;
  SubnormalMode& operator=(const SubnormalMode&) = delete;

  static bool IsFlushing() { return (Read() & kFlushBits) != 0; }

 private:
  // Writing the register stalls the core, and reading it does not.
  static void Change(uint64_t from, uint64_t to) {
    if (((from ^ to) & kFlushBits) != 0) Write(to);
  }

#if defined(__x86_64__)
  static constexpr uint64_t kFlushBits = 0x8040;  // MXCSR: flush to zero, and denormals are zero.
  static uint64_t Read() { return __builtin_ia32_stmxcsr(); }
  static void Write(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#else
  static constexpr uint64_t kFlushBits = 1 << 24;  // FPCR: flush to zero.
  static uint64_t Read() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void Write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

  uint64_t saved_;
};

}  // namespace berth
