// The least and the greatest that an integer can be. Knowing them drops the checks that keep an index within its array.
#include <algorithm>

#include "compile/core/builder.h"
#include "compile/core/core_ops.h"

namespace berth {
namespace {

using enum OpKind;
using Range = Builder::Range;

// Only ranges within 32 bits are kept, so no op on two of them overflows here, or in the program without it showing.
bool IsSmall(Range range) { return range.lowest >= -INT32_MAX && range.highest <= INT32_MAX; }

std::optional<Range> RangeOfResult(OpKind op, Range a, Range b) {
  switch (op) {
    case kAdd:
      return Range{a.lowest + b.lowest, a.highest + b.highest};
    case kSubtract:
      return Range{a.lowest - b.highest, a.highest - b.lowest};
    case kMultiply: {
      const auto [lowest, highest] =
          std::minmax({a.lowest * b.lowest, a.lowest * b.highest, a.highest * b.lowest, a.highest * b.highest});
      return Range{lowest, highest};
    }
    case kConvert:
      return a;
    default:
      return std::nullopt;
  }
}

}  // namespace

void Builder::AssumeRange(const Value* value, Range range) {
  const ElementType type = value->type.element();
  if (IsSigned(type) && BitWidth(type) >= 32 && IsSmall(range)) ranges_[value] = range;
}

std::optional<Range> Builder::RangeOf(const Value* value) const {
  if (!IsSigned(value->type.element())) return std::nullopt;
  if (const std::optional<Scalar> splat = SplatOf(value)) {
    const Range range{splat->AsInt(), splat->AsInt()};
    return IsSmall(range) ? std::optional(range) : std::nullopt;
  }
  if (const Op* view = ProducedBy(value, kView)) value = view->operands[0];
  if (ProducedBy(value, kIota) != nullptr && value->type.element_count() <= INT32_MAX) {
    return Range{0, value->type.element_count() - 1};
  }
  const auto known = ranges_.find(value);
  return known != ranges_.end() ? std::optional(known->second) : std::nullopt;
}

Value* Builder::SimplifyByRanges(OpKind op, const Values& operands, const Type& type) {
  if (operands.size() > 2) return nullptr;
  const std::optional<Range> a = RangeOf(operands.front());
  const std::optional<Range> b = a ? RangeOf(operands.back()) : std::nullopt;
  if (!a || !b) return nullptr;
  const auto truth = [&](bool value) { return Splat(Scalar::FromInt(ElementType::kBool, value ? 1 : 0), type.dims()); };
  if (op == kLess && (a->highest < b->lowest || a->lowest >= b->highest)) return truth(a->highest < b->lowest);
  if (op == kLessEqual && (a->highest <= b->lowest || a->lowest > b->highest)) return truth(a->highest <= b->lowest);
  if (op == kEqual && operands[0] == operands[1]) return truth(true);
  if (op == kMinimum || op == kMaximum) {
    if (a->highest <= b->lowest) return operands[op == kMinimum ? 0 : 1];
    if (b->highest <= a->lowest) return operands[op == kMinimum ? 1 : 0];
  }
  const std::optional<Range> range = RangeOfResult(op, *a, *b);
  if (!range) return nullptr;
  Value* result = ApplyBeforeBroadcast(op, operands, type.element());
  if (result == nullptr) AssumeRange(result = EmitOne(op, operands, type), *range);
  return result;
}

}  // namespace berth
