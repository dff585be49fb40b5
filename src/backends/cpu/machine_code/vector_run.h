// A run of cheap elementwise ops, as one generated loop that keeps their values in registers. As separate tile
// instructions each would load its operands and store its result, which takes longer than the op itself.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "backends/cpu/machine_code/code_memory.h"
#include "backends/cpu/tiles/instruction.h"
#include "ir/ops.h"
#include "ir/scalar.h"

namespace berth::cpu {

struct VectorOp {
  static constexpr int kInMemory = -1;
  struct Input {
    ElementType type = ElementType::kF32;
    std::optional<Scalar> constant;
    int source = kInMemory;  // An earlier op of the run.
    TileOperand memory;      // With a column stride of zero, one element is read and broadcast.
  };

  OpKind op;
  ElementType type;
  int input_count = 0;
  std::array<Input, 3> inputs;
  std::optional<TileOperand> output;
  bool may_overrun = true;  // Must be true for a type that is not wide.
};

// Whether this CPU has an emitter, and it has this op. Looks at the types and the constants alone.
bool FitsVectorRun(const VectorOp& op);
// How many of its values a run can hold at one time.
int VectorRunRegisters();

// Every value of the run is `lane_bytes` wide, or narrower than 32 bits. `largest` is the most rows and columns it will
// be run on.
TileFunction CompileVectorRun(std::span<const VectorOp> ops, TileShape shape, TileSize largest, int lane_bytes,
                              CodeMemory& memory);

}  // namespace berth::cpu
