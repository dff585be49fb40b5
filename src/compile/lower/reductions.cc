// Reductions: a simple combiner becomes a fold, JAX's argmax two folds, and any other body a tree of elementwise ops.
#include "compile/core/core_ops.h"
#include "compile/core/scalar_ops.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

using enum OpKind;

bool IsCompare(const Value* value, std::string_view direction, const Value* a, const Value* b) {
  const Op* compare = ProducedBy(value, kCompare);
  return compare != nullptr && compare->attributes.String("comparison_direction") == direction &&
         compare->attributes.String("compare_type") != "TOTALORDER" && compare->operands[0] == a &&
         compare->operands[1] == b;
}

// The condition of select(condition, a, b).
const Value* ConditionOf(const Value* value, const Value* a, const Value* b) {
  const Op* select = ProducedBy(value, kSelect);
  return select != nullptr && select->operands[1] == a && select->operands[2] == b ? select->operands[0] : nullptr;
}

// Recognises the body that picks the greatest (or least) value or else a NaN, and among equals the lowest index:
//
//   wins = a > b | a != a
//   return select(wins, a, b), select(wins | (a == b & i < j), i, j)
std::optional<OpKind> ArgExtremeCombiner(const Region& body) {
  if (body.arguments.size() != 4) return std::nullopt;
  const Value* a = body.arguments[0];
  const Value* i = body.arguments[1];
  const Value* b = body.arguments[2];
  const Value* j = body.arguments[3];
  const Value* wins = ConditionOf(body.results[0], a, b);
  const Value* index_wins = ConditionOf(body.results[1], i, j);
  if (wins == nullptr || index_wins == nullptr || !IsInteger(i->type.element())) return std::nullopt;

  const Op* beats_or_nan = ProducedBy(wins, kOr);
  const Op* wins_or_tie = ProducedBy(index_wins, kOr);
  if (beats_or_nan == nullptr || !IsCompare(beats_or_nan->operands[1], "NE", a, a)) return std::nullopt;
  if (wins_or_tie == nullptr || wins_or_tie->operands[0] != wins) return std::nullopt;
  const Op* tie = ProducedBy(wins_or_tie->operands[1], kAnd);
  if (tie == nullptr || !IsCompare(tie->operands[0], "EQ", a, b) || !IsCompare(tie->operands[1], "LT", i, j)) {
    return std::nullopt;
  }
  if (IsCompare(beats_or_nan->operands[0], "GT", a, b)) return kMaximum;
  if (IsCompare(beats_or_nan->operands[0], "LT", a, b)) return kMinimum;
  return std::nullopt;
}

Values ReduceToArgExtreme(Builder& builder, OpKind combiner, const Values& inputs, const Dims& dimensions) {
  const Expr values(builder, inputs[0]);
  const Expr indices(builder, inputs[1]);
  Value* extreme = builder.Fold(combiner, values, dimensions);
  Value* spread = builder.Broadcast(extreme, values.type().dims(), OtherDimensions(values.type().rank(), dimensions));
  const Expr is_extreme = Equal(values, spread) | IsNan(values);
  const Expr candidates = Select(is_extreme, indices, builder.Splat(Scalar::Highest(indices.element())));
  return {extreme, builder.Fold(kMinimum, candidates, dimensions)};
}

Values Combine(Lowering& lowering, const Region& body, Values earlier, const Values& later) {
  earlier.insert(earlier.end(), later.begin(), later.end());
  return lowering.MapRegion(body, earlier);
}

// Combines neighbours until one element is left. That keeps their order, so the body need not be commutative.
Values ReduceAsTree(Lowering& lowering, const Region& body, Values rows, const Dims& dimensions) {
  Builder& builder = lowering.builder();
  const Dims dims = rows[0]->type.dims();
  const Dims kept_dimensions = OtherDimensions(std::ssize(dims), dimensions);
  const Dims kept = Picked(dims, kept_dimensions);
  int64_t length = Product(Picked(dims, dimensions));
  for (Value*& row : rows) {
    Value* reduced_last = builder.Transpose(row, Concatenated(kept_dimensions, dimensions));
    row = builder.Reshape(reduced_last, Concatenated(kept, {length}));
  }
  const auto every_other = [&](int64_t start, int64_t count) {
    Values slices;
    for (Value* row : rows) slices.push_back(builder.Slice(row, std::ssize(kept), start, count, 2));
    return slices;
  };

  std::vector<Values> odd_ends;
  for (; length > 1; length /= 2) {
    if (length % 2 != 0) odd_ends.push_back(every_other(length - 1, 1));
    rows = Combine(lowering, body, every_other(0, length / 2), every_other(1, length / 2));
  }
  for (; !odd_ends.empty(); odd_ends.pop_back()) rows = Combine(lowering, body, rows, odd_ends.back());
  for (Value*& row : rows) row = builder.Reshape(row, kept);
  return rows;
}

}  // namespace

std::optional<OpKind> SimpleCombiner(const Region& region) {
  const Op* op = region.results.size() == 1 ? region.results[0]->producer : nullptr;
  if (op == nullptr || !HasTrait(op->kind, kCommutative) || HasQuantizedValues(*op)) return std::nullopt;
  if (!std::ranges::is_permutation(op->operands, region.arguments)) return std::nullopt;
  return op->kind;
}

Value* CombineWithInit(Builder& builder, OpKind combiner, Value* value, Value* init) {
  const std::optional<Scalar> constant = SplatOf(init);
  if (constant && *constant == Identity(combiner, constant->type())) return value;
  return builder.Apply(combiner, {init, value});
}

Values Reduce(Lowering& lowering, const Region& body, const Values& inputs, const Values& inits,
              const Dims& dimensions) {
  Builder& builder = lowering.builder();
  const Dims& dims = inputs[0]->type.dims();
  const Dims kept = Picked(dims, OtherDimensions(std::ssize(dims), dimensions));
  Values promoted;
  Values starts;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ElementType type = body.arguments[i]->type.element();
    promoted.push_back(builder.Convert(inputs[i], type));
    starts.push_back(builder.Broadcast(builder.Convert(inits[i], type), kept));
  }
  if (Product(dims) == 0) return starts;

  const std::optional<OpKind> combiner = SimpleCombiner(body);
  if (combiner && (combiner == kAdd || !IsComplex(promoted[0]->type.element()))) {
    return {CombineWithInit(builder, *combiner, builder.Fold(*combiner, promoted[0], dimensions), starts[0])};
  }
  const std::optional<OpKind> extreme = ArgExtremeCombiner(body);
  const Values totals = extreme && !IsComplex(promoted[0]->type.element())
                            ? ReduceToArgExtreme(builder, *extreme, promoted, dimensions)
                            : ReduceAsTree(lowering, body, promoted, dimensions);
  return Combine(lowering, body, starts, totals);
}

Values LowerReduce(Lowering& lowering, const Op& op, const Values& operands) {
  const auto* first_init = operands.begin() + op.results.size();
  Dims dimensions = op.attributes.Ints("dimensions");
  std::ranges::sort(dimensions);
  return Reduce(lowering, op.regions[0], {operands.begin(), first_init}, {first_init, operands.end()}, dimensions);
}

}  // namespace berth
