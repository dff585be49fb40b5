// The functions that CHLO has beyond StableHLO's, as formulas in elementwise ops.
#pragma once

#include "compile/core/expr.h"

namespace berth::special {

// These take f32 or f64, and compute in that type.
Expr Acos(Expr x);
Expr Acosh(Expr x);
Expr Asin(Expr x);
Expr Asinh(Expr x);
Expr Atan(Expr x);
Expr Atanh(Expr x);
Expr BesselI1e(Expr x);
Expr Cosh(Expr x);
Expr Erfc(Expr x);
Expr ErfInv(Expr x);
Expr Sinh(Expr x);
Expr CopySign(Expr magnitude, Expr sign);

// These take f64 alone: their terms cancel too much for f32.
Expr Digamma(Expr x);
Expr Lgamma(Expr x);
Expr Polygamma(Expr n, Expr x);
Expr Zeta(Expr s, Expr q);

// These take complex<f64>.
Expr ComplexAcos(Expr z);
Expr ComplexAcosh(Expr z);
Expr ComplexAsin(Expr z);
Expr ComplexAsinh(Expr z);
Expr ComplexAtan(Expr z);
Expr ComplexAtanh(Expr z);
Expr ComplexCosh(Expr z);
Expr ComplexSinh(Expr z);

}  // namespace berth::special
