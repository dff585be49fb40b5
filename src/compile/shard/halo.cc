#include "compile/shard/halo.h"

#include <algorithm>
#include <cstdlib>

#include "base/math.h"

namespace berth::shard {
namespace {

using enum OpKind;

// The place of a dimension in the op's lists of strides and padding.
int64_t WindowIndex(const Op& op, int64_t dim) {
  if (op.kind != kConvolution) return dim;
  const Dims& spatial = op.attributes.Ints("input_spatial_dimensions");
  return std::ranges::find(spatial, dim) - spatial.begin();
}

Reach WindowReach(int64_t first, int64_t stride, int64_t taps, int64_t dilation, int64_t result_part) {
  return {first, result_part * stride, (result_part - 1) * stride + (taps - 1) * dilation + 1};
}

void SetEntry(Attributes& attributes, std::string_view name, int64_t index, int64_t value) {
  attributes.Set(name, Resized(attributes.Ints(name), index, value));
}

}  // namespace

bool Reach::StaysNear(int64_t size, int64_t parts) const {
  return std::abs(step - CeilDiv(size, parts)) * (parts - 1) <= length;
}

Reach ReachOf(const Op& op, size_t operand, int64_t dim, int64_t result_part) {
  const int64_t index = WindowIndex(op, dim);
  const auto entry = [&](std::string_view name) { return op.attributes.Ints(name)[index]; };
  if (op.kind == kSlice) return WindowReach(entry("start_indices"), entry("strides"), 1, 1, result_part);
  if (op.kind == kPad) return {-entry("edge_padding_low"), result_part, result_part};
  if (op.kind == kConcatenate) {
    int64_t start = 0;
    for (size_t earlier = 0; earlier < operand; ++earlier) start += op.operands[earlier]->type.dim(dim);
    return {-start, result_part, result_part};
  }
  const int64_t first = -op.attributes.Ints("padding")[2 * index];
  if (op.kind == kReduceWindow) {
    return WindowReach(first, entry("window_strides"), entry("window_dimensions"), entry("window_dilations"),
                       result_part);
  }
  const int64_t taps = op.operands[1]->type.dim(entry("kernel_spatial_dimensions"));
  return WindowReach(first, entry("window_strides"), taps, entry("rhs_dilation"), result_part);
}

void DropShift(const Op& op, int64_t dim, const Reach& reach, Attributes& attributes) {
  if (op.kind == kSlice) {
    SetEntry(attributes, "start_indices", dim, 0);
    SetEntry(attributes, "limit_indices", dim, reach.length);
  } else if (op.kind == kPad) {
    SetEntry(attributes, "edge_padding_low", dim, 0);
    SetEntry(attributes, "edge_padding_high", dim, 0);
  } else if (op.kind != kConcatenate) {
    SetEntry(attributes, "padding", 2 * WindowIndex(op, dim), 0);
    SetEntry(attributes, "padding", 2 * WindowIndex(op, dim) + 1, 0);
  }
}

// Every device lays out the same range around its own part, wide enough for them all, and then slices its reach out.
Value* FetchReach(Emitter& emitter, const Share& share, int64_t dim, int64_t size, const Axes& axes, const Reach& reach,
                  Value* fill) {
  const int64_t last = emitter.table().Size(axes) - 1;
  const int64_t part = share.value->type.dim(dim);
  const bool is_whole = share.sharding.dims[dim].empty();
  const int64_t drift = reach.step - (is_whole ? 0 : part);
  const int64_t begin = reach.first + std::min<int64_t>(drift * last, 0);
  const int64_t end = reach.first + std::max<int64_t>(drift * last, 0) + reach.length;

  Values pieces;
  int64_t covered = end;
  const int64_t farthest = is_whole ? 0 : last;
  for (int64_t neighbour = -farthest; neighbour <= farthest; ++neighbour) {
    const int64_t from = std::max(begin, neighbour * part);
    const int64_t to = std::min(end, (neighbour + 1) * part);
    if (from >= to) continue;
    covered = std::min(covered, from);
    Value* piece = emitter.Slice(share.value, dim, from - neighbour * part, to - from);
    const auto source = [&](int64_t coordinate) { return coordinate + neighbour; };
    pieces.push_back(neighbour == 0 ? piece : emitter.Fetch(piece, axes, share.sharding.UsedAxes(), source));
  }
  Value* found = pieces.empty() ? emitter.Slice(share.value, dim, 0, 0) : emitter.Concatenate(pieces, dim);
  Value* range = emitter.PadWithZeros(found, dim, covered - begin, end - covered - found->type.dim(dim));
  Value* fetched = emitter.DynamicSlice(range, dim, emitter.Offset(axes, drift, reach.first - begin), reach.length);

  if (fill == nullptr || (reach.first >= 0 && reach.first + last * reach.step + reach.length <= size)) return fetched;
  Value* positions = emitter.Positions(fetched->type.dims(), dim, emitter.Offset(axes, reach.step, reach.first));
  return emitter.Select(emitter.IsWithin(positions, 0, size), fetched, fill);
}

}  // namespace berth::shard
