// The elementwise ops on complex numbers, as formulas in their two parts.
#pragma once

#include "compile/core/expr.h"

namespace berth {

struct Complex {
  Expr real;
  Expr imag;

  Complex Convert(ElementType part) const { return {real.Convert(part), imag.Convert(part)}; }
};

Complex Select(Expr condition, const Complex& if_true, const Complex& if_false);

// Both throw if `op` is not defined on complex numbers. An op with one operand ignores `b`.
Complex ComplexFunction(OpKind op, const Complex& a, const Complex& b);
// The ops whose result is not complex: real, imag, abs and the comparisons, which order by real part first.
Expr RealFunction(OpKind op, const Complex& a, const Complex& b);

}  // namespace berth
