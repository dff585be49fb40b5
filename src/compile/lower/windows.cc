// Ops over sliding windows. The windows are a view of the padded operand, with a second set of dimensions inside them.
#include "base/error.h"
#include "compile/core/core_ops.h"
#include "compile/core/points.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

using enum OpKind;

// Pooling windows up to this size are spelled out.
constexpr int64_t kMaxUnrolledWindow = 32;

struct Windows {
  Dims counts;
  Dims sizes;
  AffineIndex corners;  // Where each window starts in the padded operand.
  AffineIndex inside;   // Where each of its elements is from there.

  Windows(const Dims& padded, const Dims& window, const Dims& strides, const Dims& dilations)
      : sizes(window), corners(AffineIndex::Dense(padded)), inside(corners) {
    for (size_t i = 0; i < padded.size(); ++i) {
      counts.push_back(WindowCount(padded[i], window[i], strides[i], dilations[i]));
      corners.strides[i] *= strides[i];
      inside.strides[i] *= dilations[i];
    }
  }

  Value* All(Builder& builder, Value* padded) const {
    return builder.View(padded, Concatenated(counts, sizes), {0, Concatenated(corners.strides, inside.strides)});
  }
  // One element of each window.
  Expr At(Builder& builder, Value* padded, int64_t position) const {
    return {builder, builder.View(padded, counts, {position, corners.strides})};
  }
};

struct RunningTotal {
  int64_t dimension;
  bool reverse;
};

// JAX writes cumsum and its kin as a window as long as the array, padded on one side.
std::optional<RunningTotal> AsRunningTotal(const Op& op, const Dims& dims, const Padding& padding) {
  const Dims& window = op.attributes.Ints("window_dimensions");
  std::optional<RunningTotal> total;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (op.attributes.Ints("window_strides")[i] != 1 || op.attributes.Ints("window_dilations")[i] != 1 ||
        padding.interior[i] != 0) {
      return std::nullopt;
    }
    const auto [least, most] = std::minmax(padding.low[i], padding.high[i]);
    if (least != 0 || most != window[i] - 1) return std::nullopt;
    if (window[i] == 1) continue;
    if (window[i] != dims[i] || total) return std::nullopt;
    total = RunningTotal{static_cast<int64_t>(i), padding.low[i] == 0};
  }
  return total;
}

// Any associative body, in log2(n) rounds that each double how far back an element has seen.
Values ScanThroughBody(Lowering& lowering, const Region& body, Values values, const RunningTotal& total) {
  Builder& builder = lowering.builder();
  const int64_t axis = total.dimension;
  const int64_t length = values[0]->type.dim(axis);
  for (int64_t reach = 1; reach < length; reach *= 2) {
    Values pairs;
    for (Value* value : values) pairs.push_back(builder.Slice(value, axis, 0, length - reach));
    for (Value* value : values) pairs.push_back(builder.Slice(value, axis, reach, length - reach));
    const Values combined = lowering.MapRegion(body, pairs);
    for (size_t i = 0; i < values.size(); ++i) {
      Value* finished = builder.Slice(values[i], axis, total.reverse ? length - reach : 0, reach);
      values[i] =
          builder.Concatenate(total.reverse ? Values{combined[i], finished} : Values{finished, combined[i]}, axis);
    }
  }
  return values;
}

// For each window, the position from its corner of the element that `select` prefers; -1 if it is all padding.
Expr SelectInWindows(Lowering& lowering, const Region& select, const Windows& windows, Value* padded, Value* is_real) {
  Builder& builder = lowering.builder();
  Expr best = windows.At(builder, padded, 0);
  Expr best_position = lowering.Wrap(builder.Splat(Scalar::FromInt(OffsetType(padded), -1), windows.counts));
  Expr has_best = best_position >= 0;
  ForEachPoint(windows.sizes, [&](const Dims& point) {
    const int64_t position = PositionAt(windows.inside, point);
    const Expr candidate = windows.At(builder, padded, position);
    const Expr is_candidate = windows.At(builder, is_real, position);
    Expr keeps = ~is_candidate;
    if (position != 0) keeps = keeps | (has_best & lowering.MapRegion(select, {best, candidate})[0]);
    best = Select(keeps, best, candidate);
    best_position = Select(keeps, best_position, position);
    has_best = IsSplatOf(is_candidate, 1) ? is_candidate : has_best | is_candidate;
  });
  return best_position;
}

// When the windows tile the operand, each element only has to ask whether its own window chose it.
Value* SpreadOverTiles(Builder& builder, OpKind combiner, const Windows& windows, Expr chosen, Value* source,
                       Value* init) {
  Dims dims;
  Dims mapping;
  for (size_t i = 0; i < windows.counts.size(); ++i) {
    mapping.push_back(std::ssize(dims));
    dims.insert(dims.end(), {windows.counts[i], windows.sizes[i]});
  }
  Expr position = chosen.Like(0);
  for (size_t i = 0; i < mapping.size(); ++i) {
    position = position + chosen.Like(builder.Iota(chosen.element(), dims, mapping[i] + 1)) * windows.inside.strides[i];
  }
  const Expr is_chosen = Equal(position, builder.Broadcast(chosen, dims, mapping));
  const Expr combined = chosen.Like(CombineWithInit(builder, combiner, source, init));
  return Select(is_chosen, chosen.Like(builder.Broadcast(combined, dims, mapping)), init);
}

// For any body: an ordinary scatter into the padded operand's elements, which `target` holds in one row.
Value* ScatterToChosen(Lowering& lowering, const Region& body, const Windows& windows, Expr chosen, Value* source,
                       Value* target) {
  Builder& builder = lowering.builder();
  const Expr corners = windows.At(builder, builder.Iota(chosen.element(), target->type.dims(), 0), 0);
  const Attributes attributes = {{"inserted_window_dims", Dims{0}},
                                 {"scatter_dims_to_operand_dims", Dims{0}},
                                 {"index_vector_dim", std::ssize(windows.counts)}};
  const Values operands = {target, Select(chosen >= 0, corners + chosen, -1), source};
  return lowering.LowerStandIn(kScatter, operands, {target->type}, attributes, {body})[0];
}

}  // namespace

int64_t WindowCount(int64_t size, int64_t window, int64_t stride, int64_t dilation) {
  const int64_t span = window == 0 ? 0 : (window - 1) * dilation + 1;
  return size == 0 || span > size ? 0 : (size - span) / stride + 1;
}

Values LowerReduceWindow(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const Region& body = op.regions[0];
  const size_t count = op.results.size();
  const Padding padding = WindowPadding(op.attributes.Ints("padding"), op.attributes.Ints("base_dilations"));
  Values inputs;
  Values inits;
  for (size_t i = 0; i < count; ++i) {
    inputs.push_back(builder.Convert(operands[i], body.arguments[i]->type.element()));
    inits.push_back(builder.Convert(operands[count + i], body.arguments[i]->type.element()));
  }
  const int rank = inputs[0]->type.rank();
  std::optional<OpKind> combiner = SimpleCombiner(body);
  if (combiner != kAdd && IsComplex(inputs[0]->type.element())) combiner.reset();

  if (const std::optional<RunningTotal> total = AsRunningTotal(op, inputs[0]->type.dims(), padding)) {
    if (!combiner) return ScanThroughBody(lowering, body, inputs, *total);
    Value* scanned = builder.Scan(*combiner, inputs[0], total->dimension, total->reverse);
    return {CombineWithInit(builder, *combiner, scanned, inits[0])};
  }

  for (size_t i = 0; i < count; ++i) inputs[i] = Pad(builder, inputs[i], inits[i], padding);
  const Windows windows(inputs[0]->type.dims(), op.attributes.Ints("window_dimensions"),
                        op.attributes.Ints("window_strides"), op.attributes.Ints("window_dilations"));
  for (Value*& input : inputs) input = windows.All(builder, input);
  const Dims inside = Sequence(rank, rank);
  if (combiner && Product(windows.sizes) <= kMaxUnrolledWindow) {
    return {CombineWithInit(builder, *combiner, builder.UnrolledFold(*combiner, inputs[0], inside), inits[0])};
  }
  return Reduce(lowering, body, inputs, inits, inside);
}

Values LowerSelectAndScatter(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const std::optional<OpKind> combiner = SimpleCombiner(op.regions[1]);
  const Dims& dims = operands[0]->type.dims();
  const Dims ones(dims.size(), 1);
  const Dims& strides = op.attributes.Ints("window_strides");
  const Padding padding = WindowPadding(op.attributes.Ints("padding"), ones);
  Value* source = builder.Convert(operands[1], op.type().element());
  Value* init = builder.Convert(operands[2], op.type().element());
  if (source->type.element_count() == 0) return {builder.Broadcast(init, dims)};

  Value* padded = Pad(builder, operands[0], builder.Number(operands[0]->type.element(), 0), padding);
  Value* all_real = builder.Splat(Scalar::FromInt(ElementType::kBool, 1), dims);
  Value* is_real = Pad(builder, all_real, builder.Integer(ElementType::kBool, 0), padding);
  const Dims& padded_dims = padded->type.dims();
  const Windows windows(padded_dims, op.attributes.Ints("window_dimensions"), strides, ones);
  const Expr chosen = SelectInWindows(lowering, op.regions[0], windows, padded, is_real);

  Value* scattered = nullptr;
  if (!combiner) {
    scattered = builder.Reshape(ScatterToChosen(lowering, op.regions[1], windows, chosen, source,
                                                builder.Broadcast(init, {Product(padded_dims)})),
                                padded_dims);
  } else if (strides == windows.sizes && Product(windows.counts) * Product(windows.sizes) == Product(padded_dims)) {
    scattered = builder.Reshape(SpreadOverTiles(builder, *combiner, windows, chosen, source, init), padded_dims);
  } else {
    Dims overlapping;
    for (int64_t dim = 0; dim < std::ssize(dims); ++dim) {
      if (windows.sizes[dim] > strides[dim]) overlapping.push_back(dim);
    }
    Value* background = builder.Broadcast(init, padded_dims);
    scattered = builder.Put(background, chosen, source, windows.corners, combiner, overlapping);
  }
  Padding undone = padding;
  for (int64_t& edge : undone.low) edge = -edge;
  for (int64_t& edge : undone.high) edge = -edge;
  return {Pad(builder, scattered, init, undone)};
}

}  // namespace berth
