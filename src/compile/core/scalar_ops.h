// What each elementwise core op means, for one element.
//
// Constant folding evaluates these, back ends call them where they have nothing faster, and tests hold the faster
// forms to them. Arithmetic is defined on the wide types alone: the 32- and 64-bit integers, f32 and f64.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

#include "base/error.h"
#include "ir/ops.h"
#include "ir/scalar.h"

namespace berth {

inline bool IsWide(ElementType type) { return BitWidth(type) >= 32; }
// The type that arithmetic on `type` is done in.
ElementType WideType(ElementType type);

inline bool IsComparison(OpKind op) {
  return op == OpKind::kEqual || op == OpKind::kNotEqual || op == OpKind::kLess || op == OpKind::kLessEqual;
}

// Calls `function` with a value of the C++ type that stands for a wide element type.
template <typename Function>
auto WithWideType(ElementType type, Function function) {
  switch (type) {
    case ElementType::kI32:
      return function(int32_t{});
    case ElementType::kU32:
      return function(uint32_t{});
    case ElementType::kI64:
      return function(int64_t{});
    case ElementType::kU64:
      return function(uint64_t{});
    case ElementType::kF32:
      return function(float{});
    case ElementType::kF64:
      return function(double{});
    default:
      throw Internal("no arithmetic is defined on {}", type);
  }
}

// A float saturates into an integer, and NaN becomes zero.
template <typename To, typename From>
To ConvertScalar(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(std::numeric_limits<To>::min())) return std::numeric_limits<To>::min();
    if (value >= static_cast<From>(std::numeric_limits<To>::max())) return std::numeric_limits<To>::max();
  }
  return static_cast<To>(value);
}

// The function of `op` on T, or null if T does not have it. Operands beyond the op's own count are ignored.
template <typename T>
using ScalarFunction = T (*)(T, T, T);
template <typename T>
ScalarFunction<T> FindScalarFunction(OpKind op);

// Applies an elementwise core op. `result` matters to convert and bitcast_convert alone.
Scalar Evaluate(OpKind op, std::span<const Scalar> operands, ElementType result);

// The value that leaves any other unchanged under `combiner`: add, multiply, minimum, maximum, and, or, xor.
Scalar Identity(OpKind combiner, ElementType type);

}  // namespace berth
