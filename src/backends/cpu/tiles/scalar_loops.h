// Tile functions that go one element at a time, for what has no vector form. Their operands may have any strides.
#pragma once

#include "backends/cpu/tiles/instruction.h"
#include "ir/ops.h"

namespace berth::cpu {

// The op's own definition, to be put in Instruction::scalar_function.
void (*ErasedScalarFunction(OpKind op, ElementType type))();

// Applies Instruction::scalar_function.
TileFunction FindScalarLoop(ElementType type);
// Converts from Instruction::input_type to Instruction::output_type.
TileFunction FindScalarConvert(ElementType from, ElementType to);

// Points the output's pointer at inputs[0], displaced by the one element of inputs[1].
TileFunction FindDisplace(ElementType offset_type);

}  // namespace berth::cpu
