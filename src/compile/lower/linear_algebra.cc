// Cholesky and triangular solves. The core has one form of each, and the others are views of it:
//
//   cholesky(a)            the upper factor of a, read from its upper triangle
//   triangular_solve(a, b) x where a x = b, for a lower triangular a, which may have an implied unit diagonal
#include "base/error.h"
#include "compile/core/scalar_ops.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

using enum OpKind;

Value* Transposed(Builder& builder, Value* matrices) {
  Dims permutation = Sequence(matrices->type.rank());
  std::swap(permutation[permutation.size() - 2], permutation.back());
  return builder.Transpose(matrices, permutation);
}

// `from_last` is 1 for the columns and 2 for the rows.
Value* Reversed(Builder& builder, Value* matrices, int from_last) {
  const int axis = matrices->type.rank() - from_last;
  return builder.Slice(matrices, axis, matrices->type.dim(axis) - 1, matrices->type.dim(axis), -1);
}

Value* Conjugated(Expr x) {
  if (!IsComplex(x.element())) return x;
  return Apply(kComplex, x.Apply(kReal), -x.Apply(kImag));
}

Value* Widened(Builder& builder, Value* value) { return builder.Convert(value, WideType(value->type.element())); }

}  // namespace

Value* Cholesky(Builder& builder, Value* matrices, bool lower) {
  if (matrices->type.element_count() == 0) return matrices;
  Value* a = Widened(builder, lower ? Transposed(builder, matrices) : matrices);
  Value* factor = builder.Emit(kCholesky, {a}, {&a->type, 1}, {{"lower", false}})[0];
  return builder.Convert(lower ? Transposed(builder, factor) : factor, matrices->type.element());
}

Value* TriangularSolve(Builder& builder, Value* triangles, Value* sides, const Attributes& options) {
  if (sides->type.element_count() == 0) return sides;
  const std::string& transpose_a = options.String("transpose_a");
  Value* a = Widened(builder, triangles);
  Value* b = Widened(builder, sides);
  if (transpose_a == "ADJOINT") a = Conjugated(Expr(builder, a));

  // x a = b is the transpose of a' x' = b'.
  const bool right_side = !options.Bool("left_side");
  const bool transposes_a = (transpose_a != "NO_TRANSPOSE") != right_side;
  if (transposes_a) a = Transposed(builder, a);
  if (right_side) b = Transposed(builder, b);
  // An upper triangle with its rows and columns reversed is a lower one.
  const bool is_upper = options.Bool("lower") == transposes_a;
  if (is_upper) {
    a = Reversed(builder, Reversed(builder, a, 1), 2);
    b = Reversed(builder, b, 2);
  }
  if (a->type.dims().back() != b->type.dim(b->type.rank() - 2)) {
    throw InvalidArgument("the sizes of {} and {} do not match", triangles->type, sides->type);
  }
  const Attributes attributes = {{"left_side", true},
                                 {"lower", true},
                                 {"transpose_a", std::string("NO_TRANSPOSE")},
                                 {"unit_diagonal", options.Bool("unit_diagonal")}};
  Value* x = builder.Emit(kTriangularSolve, {a, b}, {&b->type, 1}, attributes)[0];
  if (is_upper) x = Reversed(builder, x, 2);
  if (right_side) x = Transposed(builder, x);
  return builder.Convert(x, sides->type.element());
}

Values LowerCholesky(Lowering& lowering, const Op& op, const Values& operands) {
  return {Cholesky(lowering.builder(), operands[0], op.attributes.Bool("lower"))};
}

Values LowerTriangularSolve(Lowering& lowering, const Op& op, const Values& operands) {
  return {TriangularSolve(lowering.builder(), operands[0], operands[1], op.attributes)};
}

}  // namespace berth
