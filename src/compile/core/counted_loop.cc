#include "compile/core/counted_loop.h"

#include <algorithm>
#include <cstdlib>

#include "base/math.h"
#include "compile/core/core_ops.h"

namespace berth {
namespace {

using enum OpKind;

// With every number within 31 bits, no sum or product of two overflows here, and no counter does in the program.
bool IsSmall(int64_t number) { return number >= -INT32_MAX && number <= INT32_MAX; }

std::optional<int64_t> SmallConstant(const Value* value) {
  const std::optional<Scalar> splat = SplatOf(value);
  return splat && IsSigned(splat->type()) && IsSmall(splat->AsInt()) ? std::optional(splat->AsInt()) : std::nullopt;
}

bool IsArgumentOf(const Region& region, const Value* value) {
  return value->index < std::ssize(region.arguments) && region.arguments[value->index] == value;
}

std::optional<Counter> CarriedCounter(const Op& loop, int carry) {
  const Region& body = loop.regions[1];
  const Op* sum = ProducedBy(body.results[carry], kAdd);
  if (sum == nullptr || sum->operands[0] != body.arguments[carry]) return std::nullopt;
  const std::optional<int64_t> first = SmallConstant(loop.operands[carry]);
  const std::optional<int64_t> step = SmallConstant(sum->operands[1]);
  return first && step ? std::optional(Counter{*first, *step}) : std::nullopt;
}

std::optional<Counter> Combined(OpKind op, Counter a, Counter b) {
  if (op == kAdd) return Counter{a.first + b.first, a.step + b.step};
  if (op == kSubtract) return Counter{a.first - b.first, a.step - b.step};
  if (a.step != 0 && b.step != 0) return std::nullopt;
  return Counter{a.first * b.first, a.first * b.step + a.step * b.first};
}

}  // namespace

std::optional<CountedLoop> CountedLoop::Of(const Op& loop) {
  const Region& condition = loop.regions[0];
  const Op* less = ProducedBy(condition.results[0], kLess);
  if (less == nullptr || !IsArgumentOf(condition, less->operands[0])) return std::nullopt;
  const std::optional<Counter> counter = CarriedCounter(loop, less->operands[0]->index);
  const std::optional<int64_t> limit = SmallConstant(less->operands[1]);
  if (!counter || !limit || counter->step <= 0 || counter->first >= *limit) return std::nullopt;
  const int64_t rounds = CeilDiv(*limit - counter->first, counter->step);
  if (!IsSmall(rounds) || !IsSmall(counter->At(rounds))) return std::nullopt;
  return CountedLoop(loop, rounds);
}

std::optional<Counter> CountedLoop::CounterOf(const Value* value, int depth) const {
  if (const std::optional<int64_t> constant = SmallConstant(value)) return Counter{*constant, 0};
  if (!IsSigned(value->type.element()) || BitWidth(value->type.element()) < 32 || depth == 0) return std::nullopt;
  std::optional<Counter> counter;
  const Op* op = value->producer;
  if (op == nullptr) {
    if (IsArgumentOf(loop_->regions[1], value)) counter = CarriedCounter(*loop_, value->index);
  } else if (op->kind == kView || op->kind == kConvert) {
    counter = CounterOf(op->operands[0], depth - 1);
  } else if (op->kind == kAdd || op->kind == kSubtract || op->kind == kMultiply) {
    const std::optional<Counter> a = CounterOf(op->operands[0], depth - 1);
    const std::optional<Counter> b = a ? CounterOf(op->operands[1], depth - 1) : std::nullopt;
    if (a && b) counter = Combined(op->kind, *a, *b);
  }
  const bool fits = counter && IsSmall(counter->first) && IsSmall(counter->step) && IsSmall(counter->At(rounds_ - 1));
  return fits ? counter : std::nullopt;
}

bool CountedLoop::Fills(size_t carry) const {
  const Region& body = loop_->regions[1];
  const Op* put = ProducedBy(body.results[carry], kPut);
  if (put == nullptr || put->operands[0] != body.arguments[carry] || CombinerOf(*put)) return false;
  const std::optional<Counter> offset = CounterOf(put->operands[1]);
  const Type& slice = put->operands[2]->type;
  return offset && LayoutOf(*put).IsDense(slice.dims()) && std::abs(offset->step) == slice.element_count() &&
         std::min(offset->first, offset->At(rounds_ - 1)) == 0 &&
         rounds_ * slice.element_count() == put->type().element_count();
}

}  // namespace berth
