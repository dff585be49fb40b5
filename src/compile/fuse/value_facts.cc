#include "compile/fuse/value_facts.h"

#include "compile/core/core_ops.h"

namespace berth {
namespace {

using enum OpKind;

// About as many vector ops as take the time of one store and one load from the second-level cache.
constexpr int kMaxRepeatedOps = 6;
// A smaller value stays in the first-level cache, where reading it costs less than any op.
constexpr int64_t kMinRepeatedElements = 4096;
// How many times smaller an input must be for reading it not to count.
constexpr int64_t kSmallInputRatio = 4;

bool IsCheap(OpKind op) {
  switch (op) {
    case kAbs:
    case kAdd:
    case kAnd:
    case kBitcastConvert:
    case kConvert:
    case kEqual:
    case kLess:
    case kLessEqual:
    case kMaximum:
    case kMinimum:
    case kMultiply:
    case kNegate:
    case kNotEqual:
    case kOr:
    case kSelect:
    case kSubtract:
    case kXor:
      return true;
    default:
      return false;
  }
}

// At most; a view may repeat elements, and may leave some out.
int64_t ElementsRead(const Value* value) {
  int64_t count = value->type.element_count();
  if (const Op* view = ProducedBy(value, kView)) {
    const Dims& strides = view->attributes.Ints("strides");
    for (size_t i = 0; i < strides.size(); ++i) {
      if (strides[i] == 0) count /= value->type.dims()[i];
    }
  }
  return std::min(count, ThroughViews(value)->type.element_count());
}

bool KeepsMemory(const Op& op) { return op.kind == kOptimizationBarrier || IsReshape(op); }

}  // namespace

const Value* ThroughReshapes(const Value* value) {
  while (value->producer != nullptr && KeepsMemory(*value->producer)) value = value->producer->operands[0];
  return value;
}

const Value* ThroughViews(const Value* value) {
  value = ThroughReshapes(value);
  while (const Op* view = ProducedBy(value, kView)) value = ThroughReshapes(view->operands[0]);
  return value;
}

std::span<Value* const> OverwrittenOperands(const Op& op) {
  if (op.kind == kWhile) return op.operands;
  if (op.kind == kContract) return std::span(op.operands).subspan(2);
  return std::span(op.operands).first(op.kind == kPut ? 1 : 0);
}

ValueFacts::ValueFacts(const Function& function) : facts_(function.value_count()) { Survey(function.body); }

bool ValueFacts::IsOverwritten(const Value* value) const { return facts_[ThroughReshapes(value)->id].is_overwritten; }

void ValueFacts::Survey(const Region& region) {
  for (const Op* op : region.ops) {
    for (const Region& inner : op->regions) Survey(inner);
    if (IsCheap(op->kind)) SurveyElementwise(*op);
    if (op->kind == kView) {
      const Value* base = ThroughViews(op->result());
      const bool is_small = 2 * op->type().element_count() <= base->type.element_count();
      if (is_small && LiteralOf(base) == nullptr) facts_[base->id].small_views.push_back(op->result());
    }
    for (const Value* operand : OverwrittenOperands(*op)) {
      facts_[ThroughReshapes(operand)->id].is_overwritten = true;
      for (const Value* view : std::exchange(facts_[ThroughReshapes(operand)->id].small_views, {})) {
        facts_[view->id].is_early_view = true;
      }
    }
  }
}

// Repeating an op must not read more than reading its result would, so it may have one large input at most.
void ValueFacts::SurveyElementwise(const Op& op) {
  const int64_t count = op.type().element_count();
  if (count < kMinRepeatedElements) return;
  Facts result{.is_cheap = true, .op_count = 1};
  for (const Value* operand : op.operands) {
    const Value* base = ThroughViews(operand);
    if (SplatOf(base) || ProducedBy(base, kIota) != nullptr || ElementsRead(operand) * kSmallInputRatio <= count)
      continue;
    const Facts& facts = facts_[ThroughReshapes(operand)->id];
    const Value* large_input = facts.is_cheap ? facts.large_input : operand;
    if (large_input != nullptr && result.large_input != nullptr && large_input != result.large_input) return;
    if (large_input != nullptr) result.large_input = large_input;
    result.op_count += facts.op_count;
  }
  if (result.op_count <= kMaxRepeatedOps) facts_[op.result()->id] = result;
}

}  // namespace berth
