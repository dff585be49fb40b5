#pragma once

#include <cstdint>

namespace berth::cpu {

// While one exists, this thread treats subnormal floats as zero. XLA:CPU does the same, and on many cores a subnormal
// costs a hundred times a normal number.
class FlushSubnormals {
 public:
  FlushSubnormals() : saved_(Read()) { Enable(); }
  ~FlushSubnormals() { Write(saved_); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

  // For the rest of the thread's life.
  static void Enable() { Write(Read() | kFlushBits); }

 private:
  friend class KeepSubnormals;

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

// While one exists, this thread has IEEE 754's arithmetic again, which other people's code expects.
class KeepSubnormals {
 public:
  KeepSubnormals() { FlushSubnormals::Write(restorer_.saved_ & ~FlushSubnormals::kFlushBits); }

 private:
  FlushSubnormals restorer_;
};

}  // namespace berth::cpu
