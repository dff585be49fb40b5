// Ops that are known by name and that the verifier does not look into: foreign ops, custom calls and composites.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "compile/lower/lowering.h"

namespace berth {

struct NamedOp {
  std::string_view name;
  int operand_count;  // Or OpInfo::kAny.
  LowerFunction* lower;
};

// Lowers `op` by the row of `table` that has this name, if there is one. Checks the number of operands beforehand, and
// the results against their declared types afterwards.
std::optional<Values> LowerByName(std::span<const NamedOp> table, std::string_view name, Lowering& lowering,
                                  const Op& op, const Values& operands);

std::span<const NamedOp> ChloOps();        // chlo.cc
std::span<const NamedOp> ShapeOps();       // shape_ops.cc
std::span<const NamedOp> CompilerCalls();  // compiler_calls.cc

// chlo_structured.cc
LowerFunction LowerRaggedDot, LowerScan;

// The one integer in a tensor that must be known while compiling.
int64_t KnownInt(const Value* value);
// A list of integers, in whichever way the input spelled it.
Dims ListedInts(const Attributes& attributes, std::string_view name);
void RequireFloat(const Value* value);

}  // namespace berth
