#pragma once

#include <xbyak/xbyak.h>

#include "backends/cpu/machine_code/code_memory.h"
#include "ir/ops.h"

namespace berth::cpu {

// Assembles one function in ordinary memory, to be copied into a program's code.
class Assembler : public Xbyak::CodeGenerator {
 public:
  Assembler() : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow, &PlainMemory::Get()) {
    setDefaultJmpNEAR(true);
  }

  // `entry` is the offset of the function's first instruction.
  template <typename Function>
  Function Finish(CodeMemory& memory, size_t entry = 0) {
    ready();
    return reinterpret_cast<Function>(memory.Add({getCode(), getSize()}) + entry);
  }

 private:
  struct PlainMemory final : Xbyak::Allocator {
    static PlainMemory& Get() {
      static PlainMemory memory;
      return memory;
    }
    bool useProtect() const override { return false; }
  };
};

// The predicates of the vcmp instructions, and the modes of the vround ones.
enum Predicate : uint8_t { kIsEqual = 0, kIsLess = 1, kIsLessEqual = 2, kIsUnordered = 3, kIsNotEqual = 4 };
enum Rounding : uint8_t { kToNearest = 8, kDown = 9, kUp = 10 };

inline Predicate PredicateOf(OpKind comparison) {
  if (comparison == OpKind::kEqual) return kIsEqual;
  if (comparison == OpKind::kNotEqual) return kIsNotEqual;
  return comparison == OpKind::kLess ? kIsLess : kIsLessEqual;
}

inline bool IsShift(OpKind op) {
  return op == OpKind::kShiftLeft || op == OpKind::kShiftRightLogical || op == OpKind::kShiftRightArithmetic ||
         op == OpKind::kRotateLeft;
}

inline Rounding RoundingOf(OpKind op) {
  if (op == OpKind::kFloor) return kDown;
  return op == OpKind::kCeil ? kUp : kToNearest;
}

}  // namespace berth::cpu
