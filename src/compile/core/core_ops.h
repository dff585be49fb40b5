// Reading the core ops that Builder makes.
#pragma once

#include <optional>

#include "compile/core/affine_index.h"
#include "ir/ir.h"

namespace berth {

// The op that made `value`, if it is of this kind.
inline const Op* ProducedBy(const Value* value, OpKind kind) {
  return value->producer != nullptr && value->producer->kind == kind ? value->producer : nullptr;
}

// Null unless `value` is a constant.
const Literal* LiteralOf(const Value* value);
// The one element of a constant whose elements are all equal and not complex.
std::optional<Scalar> SplatOf(const Value* value);
bool IsSplatOf(const Value* value, double number);

// The layout of a view, a take or a put.
AffineIndex LayoutOf(const Op& op);
// Of a fold, a scan or a put; a put that overwrites has none.
std::optional<OpKind> CombinerOf(const Op& op);

// A value as positions in another one's memory.
struct Strided {
  Value* base;
  AffineIndex layout;
};
// Looks through one view; any other value is its own base. So is a view of an iota, which may be far longer.
Strided AsStrided(Value* value);

// Whether `op` is a view that keeps every element at its position.
bool IsReshape(const Op& op);

}  // namespace berth
