#include "compile/rewrite/interleave.h"

#include "compile/core/core_ops.h"

namespace berth {
namespace {

// An array that stands at every second position along one dimension of a constant.
struct Spread {
  Value* values;
  Scalar fill;
  int axis;
  int64_t first;  // 0 or 1.
};

std::optional<Spread> AsSpread(const Value* value) {
  const Op* put = ProducedBy(value, OpKind::kPut);
  if (put == nullptr || CombinerOf(*put) || !IsSplatOf(put->operands[1], 0)) return std::nullopt;
  const std::optional<Scalar> fill = SplatOf(put->operands[0]);
  const AffineIndex layout = LayoutOf(*put);
  const Dims& spread_dims = put->operands[2]->type.dims();
  for (int axis = 0; fill && axis < value->type.rank(); ++axis) {
    AffineIndex expected = AffineIndex::Dense(value->type.dims());
    const int64_t first = layout.offset == 0 ? 0 : 1;
    expected.offset = first * expected.strides[axis];
    expected.strides[axis] *= 2;
    Dims dims = value->type.dims();
    dims[axis] = (dims[axis] - first + 1) / 2;
    for (size_t i = 0; i < dims.size(); ++i) {
      if (dims[i] == 1) expected.strides[i] = 0;
    }
    if (dims == spread_dims && layout == expected) return Spread{put->operands[2], *fill, axis, first};
  }
  return std::nullopt;
}

}  // namespace

Value* Interleave(Builder& builder, const UseCounts& uses, const Op& op, const Values& operands) {
  if (op.kind != OpKind::kAdd || uses[op.operands[0]] != 1 || uses[op.operands[1]] != 1) return nullptr;
  const std::optional<Spread> even = AsSpread(operands[0]);
  const std::optional<Spread> odd = even ? AsSpread(operands[1]) : std::nullopt;
  if (!even || !odd || even->axis != odd->axis || even->first != 0 || odd->first != 1) return nullptr;

  // Adding a zero stays, since it turns -0 into +0.
  Value* evens = builder.Apply(OpKind::kAdd, {even->values, builder.Splat(odd->fill)});
  Value* odds = builder.Apply(OpKind::kAdd, {builder.Splat(even->fill), odd->values});
  const int axis = even->axis;
  const int64_t pairs = odds->type.dim(axis);
  Dims halves = odds->type.dims();
  halves.insert(halves.begin() + axis + 1, 1);
  Value* paired = builder.Concatenate(
      {builder.Reshape(builder.Slice(evens, axis, 0, pairs), halves), builder.Reshape(odds, halves)}, axis + 1);
  Dims dims = odds->type.dims();
  dims[axis] *= 2;
  Value* left_over = builder.Slice(evens, axis, pairs, evens->type.dim(axis) - pairs);
  return builder.Concatenate({builder.Reshape(paired, dims), left_over}, axis);
}

}  // namespace berth
