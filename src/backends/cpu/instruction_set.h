#pragma once

namespace berth::cpu {

// The vector instructions that kernels use. kBaseline is SSE4 on x86 and NEON on Arm.
enum class InstructionSet { kBaseline, kAvx2, kAvx512 };

// The best that this CPU has, and no better than BERTH_CPU_ISA (sse4, avx2 or avx512) says. It is decided by the first
// call, which must come before any kernel is looked up. Throws if the variable has another value.
InstructionSet ChosenInstructionSet();

}  // namespace berth::cpu
