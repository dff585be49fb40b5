// What every custom_call that runs whole has in common: its configuration, the types of its results, and its layouts.
#pragma once

#include <span>
#include <vector>

#include "compile/lower/lowering.h"

namespace berth {

// Empty if there is no such attribute.
std::span<const Attribute> ListOrNothing(const Attributes& attributes, std::string_view name);
// The dictionary for the function that is called.
Attributes ConfigOf(const Op& op);

// A call may return its results as the members of one tuple.
std::vector<Type> DeclaredResults(const Op& op);
// A program with unknown dimensions passes the shape of each result, as its last operands. Takes those off.
std::vector<Type> TakeResultTypes(const Op& op, std::vector<Type> types, Values& operands);

// A function sees an array's own shape whatever its layout, so these move elements and keep the shape. `order` has the
// dimensions as they lie in memory, slowest first.
Value* IntoLayout(Builder& builder, Value* value, const Dims& order);
Value* OutOfLayout(Builder& builder, Value* value, const Dims& order);
// The same, for the layouts that `op` asks for.
Values IntoOperandLayouts(Builder& builder, const Op& op, Values operands);
Values OutOfResultLayouts(Builder& builder, const Op& op, Values results);

}  // namespace berth
