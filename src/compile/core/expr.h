// Elementwise arithmetic in ordinary notation, for the formulas that lowering writes down.
#pragma once

#include <concepts>

#include "compile/core/builder.h"

namespace berth {

// A value together with its builder. A number beside one takes its element type.
class Expr {
 public:
  Expr(Builder& builder, Value* value) : builder_(&builder), value_(value) {}

  operator Value*() const { return value_; }  // NOLINT(*-explicit-*): an Expr is a Value wherever one is wanted.
  Builder& builder() const { return *builder_; }
  const Type& type() const { return value_->type; }
  ElementType element() const { return value_->type.element(); }

  // Another operand for an op on this one.
  Expr Like(Value* other) const { return {*builder_, other}; }
  Expr Like(double number) const { return Like(builder_->Number(element(), number)); }
  template <std::integral Integer>
  Expr Like(Integer number) const {
    if (!IsInteger(element())) return Like(static_cast<double>(number));
    return Like(builder_->Integer(element(), static_cast<int64_t>(number)));
  }

  Expr Apply(OpKind op) const { return Like(builder_->Apply(op, {value_})); }
  Expr Convert(ElementType type) const { return Like(builder_->Convert(value_, type)); }
  Expr Bitcast(ElementType type) const { return Like(builder_->Bitcast(value_, type)); }

 private:
  Builder* builder_;
  Value* value_;
};

template <typename A, typename B>
concept EitherIsExpr = std::same_as<A, Expr> || std::same_as<B, Expr>;

// The operand that says what the other one's type is.
template <typename A, typename B>
Expr Leader(const A& a, const B& b) {
  if constexpr (std::same_as<A, Expr>) {
    return a;
  } else {
    return b;
  }
}

template <typename A, typename B>
  requires EitherIsExpr<A, B>
Expr Apply(OpKind op, A a, B b) {
  const Expr leader = Leader(a, b);
  return leader.Like(leader.builder().Apply(op, {leader.Like(a), leader.Like(b)}));
}

template <typename A, typename B>
  requires EitherIsExpr<A, B>
Expr Select(Expr condition, A if_true, B if_false) {
  const Expr leader = Leader(if_true, if_false);
  return leader.Like(leader.builder().Apply(OpKind::kSelect, {condition, leader.Like(if_true), leader.Like(if_false)}));
}

#define BERTH_BINARY(name, op, first, second) \
  template <typename A, typename B>           \
    requires EitherIsExpr<A, B>               \
  Expr name(A a, B b) {                       \
    return Apply(OpKind::op, first, second);  \
  }
BERTH_BINARY(operator+, kAdd, a, b)
BERTH_BINARY(operator-, kSubtract, a, b)
BERTH_BINARY(operator*, kMultiply, a, b)
BERTH_BINARY(operator/, kDivide, a, b)
BERTH_BINARY(operator%, kRemainder, a, b)
BERTH_BINARY(operator&, kAnd, a, b)
BERTH_BINARY(operator|, kOr, a, b)
BERTH_BINARY(operator^, kXor, a, b)
BERTH_BINARY(operator<<, kShiftLeft, a, b)
BERTH_BINARY(operator<, kLess, a, b)
BERTH_BINARY(operator<=, kLessEqual, a, b)
BERTH_BINARY(operator>, kLess, b, a)
BERTH_BINARY(operator>=, kLessEqual, b, a)
BERTH_BINARY(Equal, kEqual, a, b)
BERTH_BINARY(NotEqual, kNotEqual, a, b)
BERTH_BINARY(Min, kMinimum, a, b)
BERTH_BINARY(Max, kMaximum, a, b)
#undef BERTH_BINARY

// Keeps the sign of a signed type, as in C++.
template <typename B>
Expr operator>>(Expr a, B b) {
  return Apply(IsSigned(a.element()) ? OpKind::kShiftRightArithmetic : OpKind::kShiftRightLogical, a, b);
}

inline Expr operator-(Expr a) { return a.Apply(OpKind::kNegate); }
inline Expr operator~(Expr a) { return a ^ -1; }
inline Expr Abs(Expr a) { return a.Apply(OpKind::kAbs); }
inline Expr IsNan(Expr a) { return NotEqual(a, a); }

}  // namespace berth
