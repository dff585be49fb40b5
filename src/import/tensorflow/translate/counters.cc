#include "import/tensorflow/translate/counters.h"

#include <algorithm>

#include "base/math.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;

bool IsWideInteger(Tensor x) { return x.rank() == 0 && IsSigned(x.element()) && BitWidth(x.element()) >= 32; }

Tensor OperandOf(Tensor x, size_t index) { return {x.emitter(), x.value()->producer->operands[index]}; }

}  // namespace

Counters::Counters(const Tensors& initial, const Region& body) {
  for (size_t i = 0; i < initial.size(); ++i) {
    const Tensor next(initial[i].emitter(), body.results[i]);
    const bool adds = IsMadeBy(next, kAdd);
    if ((!adds && !IsMadeBy(next, kSubtract)) || OperandOf(next, 0).value() != body.arguments[i]) continue;
    const std::optional<Line> first = LineOf(initial[i], 0);
    const std::optional<Line> step = LineOf(OperandOf(next, 1), 0);
    // With steps of one at most, no counter can overflow before kNever.
    if (first && step && step->step == 0 && std::abs(step->first) <= 1 && std::abs(first->first) < kNever) {
      counters_[body.arguments[i]] = {first->first, adds ? step->first : -step->first};
    }
  }
}

std::optional<Counters::Line> Counters::LineOf(Tensor x, int depth) const {
  if (!IsWideInteger(x)) return std::nullopt;
  if (const auto counter = counters_.find(x.value()); counter != counters_.end()) return counter->second;
  if (IsConstant(x)) {
    const int64_t value = KnownInt(x);
    return value >= -INT32_MAX && value <= INT32_MAX ? std::optional(Line{value, 0}) : std::nullopt;
  }
  if (depth == 0) return std::nullopt;
  if (IsMadeBy(x, kConvert)) return LineOf(OperandOf(x, 0), depth - 1);
  if (!IsMadeBy(x, kAdd) && !IsMadeBy(x, kSubtract)) return std::nullopt;
  const std::optional<Line> a = LineOf(OperandOf(x, 0), depth - 1);
  const std::optional<Line> b = a ? LineOf(OperandOf(x, 1), depth - 1) : std::nullopt;
  if (!b) return std::nullopt;
  const int64_t sign = IsMadeBy(x, kAdd) ? 1 : -1;
  const Line sum{a->first + sign * b->first, a->step + sign * b->step};
  return std::abs(sum.step) <= 1 && std::abs(sum.first) < kNever ? std::optional(sum) : std::nullopt;
}

std::optional<int64_t> Counters::FirstFalse(Tensor condition, int depth) const {
  if (condition.rank() != 0 || depth == 0) return std::nullopt;
  if (IsConstant(condition)) return KnownInt(condition) != 0 ? kNever : 0;
  if (IsMadeBy(condition, kAnd)) {
    const std::optional<int64_t> a = FirstFalse(OperandOf(condition, 0), depth - 1);
    const std::optional<int64_t> b = a ? FirstFalse(OperandOf(condition, 1), depth - 1) : std::nullopt;
    return b ? std::min(a, b) : std::nullopt;
  }
  if (!IsMadeBy(condition, kCompare)) return std::nullopt;
  const std::string& direction = condition.value()->producer->attributes.String("comparison_direction");
  const bool is_greater = direction.starts_with('G');
  const std::optional<Line> low = LineOf(OperandOf(condition, is_greater ? 1 : 0), depth);
  const std::optional<Line> high = LineOf(OperandOf(condition, is_greater ? 0 : 1), depth);
  if (!low || !high || direction == "EQ" || direction == "NE") return std::nullopt;

  // The condition holds while this gap is open.
  const int64_t gap = high->first - low->first + (direction.ends_with('E') ? 1 : 0);
  const int64_t closing = low->step - high->step;
  if (gap <= 0) return 0;
  return closing <= 0 ? kNever : std::min(CeilDiv(gap, closing), kNever);
}

}  // namespace berth::tensorflow
