// The two ops of CHLO that are more than a formula: ragged_dot and scan.
#include "base/error.h"
#include "compile/lower/named_ops.h"

namespace berth {
namespace {

using enum OpKind;

void RequireDimensions(const Dims& dimensions, const Type& type) {
  if (OtherDimensions(type.rank(), dimensions).size() + dimensions.size() == type.dims().size()) return;
  throw InvalidArgument("{} are not distinct dimensions of {}", ToString(dimensions), type);
}

// One copy of `lhs` for each group, along a new last dimension, with zeros outside that group's part of dimension
// `ragged`. The group sizes are either shared, or differ along the dimensions `leading`.
Value* SplitIntoGroups(Builder& builder, Value* lhs, int64_t ragged, Value* group_sizes, const Dims& leading) {
  const Type& sizes_type = group_sizes->type;
  if (!IsInteger(sizes_type.element()) || (sizes_type.rank() != 1 && sizes_type.rank() != std::ssize(leading) + 1)) {
    throw InvalidArgument("the group sizes must be integers of rank 1 or {}, got {}", leading.size() + 1, sizes_type);
  }
  const int rank = lhs->type.rank();
  const Dims dims = Concatenated(lhs->type.dims(), {sizes_type.dims().back()});
  const Dims mapping = sizes_type.rank() == 1 ? Dims{rank} : Concatenated(leading, {rank});
  const Expr sizes = Expr(builder, group_sizes).Convert(ElementType::kI64);
  const Expr ends = sizes.Like(builder.Scan(kAdd, sizes, sizes_type.rank() - 1, false));
  const Expr position = sizes.Like(builder.Iota(ElementType::kI64, dims, ragged));
  const Expr is_member = (position >= builder.Broadcast(ends - sizes, dims, mapping)) &
                         (position < builder.Broadcast(ends, dims, mapping));
  return Select(is_member, sizes.Like(builder.Broadcast(lhs, dims, Sequence(rank))), 0);
}

Dims Before(const Dims& dimensions, int64_t end) { return {dimensions.begin(), std::ranges::find(dimensions, end)}; }

// Where the slice at `step` along `axis` lies in a tensor of shape `whole`.
struct StepSlice {
  Value* offsets;
  AffineIndex layout;
};

StepSlice SliceAt(Expr step, const Dims& whole, int64_t axis) {
  const Dims others = OtherDimensions(std::ssize(whole), {axis});
  const Dims strides = RowMajorStrides(whole);
  return {step.builder().Broadcast(step * strides[axis], Picked(whole, others)), {0, Picked(strides, others)}};
}

}  // namespace

// A dense product over every group, in which the rows of the other groups are zero.
Values LowerRaggedDot(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const Attributes& numbers = op.attributes.Dictionary("ragged_dot_dimension_numbers");
  const Dims batch = ListedInts(numbers, "lhs_batching_dimensions");
  const Dims summed = ListedInts(numbers, "lhs_contracting_dimensions");
  const Dims rhs_summed = ListedInts(numbers, "rhs_contracting_dimensions");
  const Dims ragged = ListedInts(numbers, "lhs_ragged_dimensions");
  const Type& lhs = operands[0]->type;
  RequireDimensions(Concatenated(batch, summed), lhs);
  RequireDimensions(ragged, lhs);
  if (ragged.size() != 1) throw InvalidArgument("there must be one ragged dimension, got {}", ToString(ragged));

  const Type result(op.type().element(), Dims(op.type().rank(), kUnknownDim));
  const auto dot = [&](Value* left, const Dims& left_summed, const Dims& right_summed) {
    return lowering.LowerStandIn(kDotGeneral, {left, operands[1]}, {result},
                                 {{"lhs_batching_dimensions", batch},
                                  {"rhs_batching_dimensions", ListedInts(numbers, "rhs_batching_dimensions")},
                                  {"lhs_contracting_dimensions", left_summed},
                                  {"rhs_contracting_dimensions", right_summed}})[0];
  };
  if (Contains(batch, ragged[0])) return {dot(operands[0], summed, rhs_summed)};

  const bool is_summed = Contains(summed, ragged[0]);
  const Dims rows = OtherDimensions(lhs.rank(), Concatenated(batch, summed));
  const Dims leading = Concatenated(batch, Before(is_summed ? summed : rows, ragged[0]));
  Value* groups = SplitIntoGroups(builder, operands[0], ragged[0], operands[2], leading);
  if (!is_summed) {
    const Dims rhs_group = ListedInts(numbers, "rhs_group_dimensions");
    return {dot(groups, Concatenated({lhs.rank()}, summed), Concatenated(rhs_group, rhs_summed))};
  }
  Value* products = dot(groups, summed, rhs_summed);
  const Dims group_dimension = {std::ssize(batch) + std::ssize(rows)};
  return {builder.Transpose(products, Concatenated(group_dimension, OtherDimensions(result.rank(), group_dimension)))};
}

// The operands are the inputs and then the carries; the results, the outputs and then the carries.
Values LowerScan(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const Dims counts = ListedInts(op.attributes, "operandSegmentSizes");
  if (counts.size() != 2 || counts[0] < 1 || counts[1] < 0 || counts[0] + counts[1] != std::ssize(operands) ||
      counts[1] > std::ssize(op.results) || op.regions.size() != 1 ||
      op.regions[0].arguments.size() != operands.size() || op.regions[0].results.size() != op.results.size()) {
    throw InvalidArgument("there must be an input, and a body with an argument for each operand and every result");
  }
  const Region& body = op.regions[0];
  const Values inputs(operands.begin(), operands.begin() + counts[0]);
  const size_t output_count = op.results.size() - counts[1];
  const int64_t axis = op.attributes.Int("dimension");
  const bool is_reverse = op.attributes.Find("is_reverse") != nullptr && op.attributes.Bool("is_reverse");
  RequireDimensions({axis}, inputs[0]->type);
  const int64_t length = inputs[0]->type.dim(axis);
  const auto require_length = [&](const Type& type) {
    RequireDimensions({axis}, type);
    if (type.dim(axis) != length) throw InvalidArgument("{} must have {} steps along dimension {}", type, length, axis);
  };

  Values initial;
  for (const Value* input : inputs) require_length(input->type);
  for (size_t i = 0; i < output_count; ++i) {
    if (!op.results[i]->type.is_static()) throw Unimplemented("the outputs must have known shapes");
    require_length(op.results[i]->type);
    initial.push_back(builder.Zeros(op.results[i]->type));
  }
  initial.insert(initial.end(), operands.begin() + counts[0], operands.end());
  initial.push_back(builder.Integer(ElementType::kI64, 0));

  const auto has_more = [&](const Values& carried) { return Values{lowering.Wrap(carried.back()) < length}; };
  const auto advance = [&](const Values& carried) {
    const Expr turn = lowering.Wrap(carried.back());
    const Expr step = is_reverse ? (length - 1) - turn : turn;
    Values arguments;
    for (Value* input : inputs) {
      const StepSlice slice = SliceAt(step, input->type.dims(), axis);
      arguments.push_back(builder.Take(input, slice.offsets, slice.layout));
    }
    arguments.insert(arguments.end(), carried.begin() + output_count, carried.end() - 1);
    if (!std::ranges::equal(TypesOf(body.arguments), TypesOf(arguments), Accepts)) {
      throw InvalidArgument("the body must take {}", Type::Tuple(TypesOf(arguments)));
    }
    Values next = lowering.LowerRegion(body, arguments);
    for (size_t i = 0; i < output_count; ++i) {
      const StepSlice slice = SliceAt(step, carried[i]->type.dims(), axis);
      if (next[i]->type != carried[i]->type.WithDims(slice.offsets->type.dims())) {
        throw InvalidArgument("the body's {} is not one step of {}", next[i]->type, carried[i]->type);
      }
      next[i] = builder.Put(carried[i], slice.offsets, next[i], slice.layout, std::nullopt, {});
    }
    next.push_back(turn + 1);
    return next;
  };
  Values results = builder.While(initial, has_more, advance);
  results.pop_back();
  return results;
}

}  // namespace berth
