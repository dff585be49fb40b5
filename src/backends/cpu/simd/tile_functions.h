// The vector loops that tile instructions run. Each lookup returns the version for the best target of this CPU.
#pragma once

#include <optional>

#include "backends/cpu/tiles/instruction.h"
#include "ir/ops.h"

namespace berth::cpu {

// output = op(inputs), on operands of `type`; for a select, that of its second. Null if there is no vector form.
TileFunction FindVectorOp(OpKind op, ElementType type);
TileFunction FindVectorMath(OpKind op, ElementType type);
TileFunction FindVectorConvert(ElementType from, ElementType to);

// Each combines its input into the output, or starts the output from it if Frame::starts_reductions.
enum class FoldDirection {
  kNone,     // Element by element.
  kColumns,  // Each row to one element, output.row_stride apart; with a stride of zero, all rows to one.
  kRows,     // Each column to one element.
};
enum class FoldInput {
  kPlain,
  kProduct,   // inputs[0] * inputs[1].
  kWeighted,  // The same, for kRows, where inputs[1] has one element for each row and is not a splat.
};
TileFunction FindFold(OpKind combiner, ElementType type, FoldDirection direction, FoldInput input);

// The next four take operands with any strides.
// output = inputs[0].
TileFunction FindMove(int element_bytes);
// A splat of each element of inputs[0], which is one row.
TileFunction FindSplat(int element_bytes);
// output = inputs[0], displaced by inputs[1] elements.
TileFunction FindGather(int element_bytes, ElementType offset_type);
// output, displaced by inputs[1] elements unless that is negative, = inputs[0]. With a combiner, combines instead; one
// other than add, maximum and minimum is Instruction::scalar_function.
TileFunction FindScatter(ElementType type, ElementType offset_type, std::optional<OpKind> combiner);

// Writes `count` inputs with contiguous rows to the output, one element of each in turn.
TileFunction FindInterleave(int element_bytes, int count);

// output = the index that inputs[0] counts in place of an address.
TileFunction FindIndex(ElementType type);

}  // namespace berth::cpu
