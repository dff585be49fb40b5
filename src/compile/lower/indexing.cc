// The ops that move elements to or from positions that the program computes. Each becomes a take or a put, with the
// indices turned into offsets by ordinary arithmetic.
#include <bit>

#include "base/error.h"
#include "compile/core/core_ops.h"
#include "compile/core/scalar_ops.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

using enum OpKind;
using enum ElementType;

// Adds up where a window starts, one dimension at a time.
class WindowStart {
 public:
  WindowStart(Builder& builder, ElementType type, const Dims& dims)
      : offset_(builder, builder.Zeros(Type(type, dims))),
        is_inside_(builder, builder.Splat(Scalar::FromInt(kBool, 1), dims)) {}

  // The window may start anywhere from 0 to `last` along a dimension whose elements are `stride` apart.
  void Add(Value* indices, int64_t last, int64_t stride) {
    if (last < 0) throw InvalidArgument("the window is larger than the array that it lies in");
    Expr index = offset_.Like(indices);
    if (BitWidth(index.element()) < BitWidth(offset_.element())) index = index.Convert(offset_.element());
    const Expr clamped = last == 0 ? index.Like(index.builder().Zeros(index.type())) : Min(Max(index, 0), last);
    offset_ = offset_ + clamped.Convert(offset_.element()) * stride;
    is_inside_ = is_inside_ & Equal(clamped, index);
  }

  // With the window moved to lie inside.
  Expr clamped() const { return offset_; }
  // Negative where any of the window lies outside.
  Expr checked() const { return Select(is_inside_, offset_, -1); }

 private:
  Expr offset_;
  Expr is_inside_;
};

Value* SliceStart(Builder& builder, std::span<Value* const> indices, const Dims& dims, const Dims& sizes,
                  const Strided& array) {
  WindowStart start(builder, OffsetType(array.base), {});
  for (size_t i = 0; i < dims.size(); ++i) start.Add(indices[i], dims[i] - sizes[i], array.layout.strides[i]);
  return builder.Broadcast(start.clamped(), sizes);
}

// Gather and scatter describe the same thing under different names: windows of an array, one for each index vector.
struct Windows {
  Dims window_dims;            // The dimensions of the result (or of the updates) that run inside a window.
  Dims dropped_dims;           // The array's dimensions in which a window has size 1 and no dimension of its own.
  Dims array_batching_dims;    // The array's dimensions that go along with a dimension of the indices...
  Dims indices_batching_dims;  // ...namely this one.
  Dims indexed_dims;           // The array's dimension for each component of an index vector.
  int64_t vector_dim;

  // The array's dimension for each of window_dims.
  Dims ArrayWindowDims(int rank) const {
    return OtherDimensions(rank, Concatenated(dropped_dims, array_batching_dims));
  }
  Dims IndexDims(const Value* indices) const { return OtherDimensions(indices->type.rank(), {vector_dim}); }
};

WindowStart StartsOf(Builder& builder, const Windows& windows, Value* indices, const Dims& array_dims,
                     const Dims& window_sizes, const Strided& array) {
  const Dims batch = Picked(indices->type.dims(), windows.IndexDims(indices));
  WindowStart start(builder, OffsetType(array.base), batch);
  for (size_t i = 0; i < windows.indexed_dims.size(); ++i) {
    const bool has_vectors = windows.vector_dim < indices->type.rank();
    Value* component = has_vectors ? builder.Slice(indices, windows.vector_dim, static_cast<int64_t>(i), 1) : indices;
    const int64_t dim = windows.indexed_dims[i];
    start.Add(builder.Reshape(component, batch), array_dims[dim] - window_sizes[dim], array.layout.strides[dim]);
  }
  return start;
}

// The part of each element's position that does not depend on the values of the indices.
AffineIndex WindowLayout(const Windows& windows, const Value* indices, const AffineIndex& array) {
  const Dims index_dims = windows.IndexDims(indices);
  const int64_t rank = std::ssize(index_dims) + std::ssize(windows.window_dims);
  const Dims batch_dims = OtherDimensions(rank, windows.window_dims);
  const Dims array_window_dims = windows.ArrayWindowDims(static_cast<int>(array.strides.size()));
  AffineIndex layout{array.offset, Dims(rank, 0)};
  for (size_t i = 0; i < windows.window_dims.size(); ++i) {
    layout.strides[windows.window_dims[i]] = array.strides[array_window_dims[i]];
  }
  for (size_t i = 0; i < windows.array_batching_dims.size(); ++i) {
    const auto position = std::ranges::find(index_dims, windows.indices_batching_dims[i]) - index_dims.begin();
    layout.strides[batch_dims[position]] = array.strides[windows.array_batching_dims[i]];
  }
  return layout;
}

// Updates cannot meet if they differ along a dimension of the array that no index moves them along.
Dims CollidingDims(const Windows& windows, const Value* indices, int array_rank) {
  const Dims index_dims = windows.IndexDims(indices);
  const Dims batch_dims =
      OtherDimensions(std::ssize(index_dims) + std::ssize(windows.window_dims), windows.window_dims);
  const Dims array_window_dims = windows.ArrayWindowDims(array_rank);
  Dims colliding;
  for (size_t i = 0; i < index_dims.size(); ++i) {
    if (!Contains(windows.indices_batching_dims, index_dims[i])) colliding.push_back(batch_dims[i]);
  }
  for (size_t i = 0; i < array_window_dims.size(); ++i) {
    if (Contains(windows.indexed_dims, array_window_dims[i])) colliding.push_back(windows.window_dims[i]);
  }
  return colliding;
}

// Updates that may collide go one after another. So a long run of them along the first dimension is cut into parts,
// each with a copy of the target to itself, as long as those copies are small beside the updates.
Value* ScatterInParts(Lowering& lowering, Value* target, Value* offsets, Value* updates, const AffineIndex& layout,
                      OpKind combiner, const Dims& colliding) {
  constexpr int64_t kMinUpdates = 1 << 16;
  constexpr int64_t kUpdatesPerCopiedElement = 4;
  Builder& builder = lowering.builder();
  const ElementType type = target->type.element();
  const int64_t size = target->type.element_count();
  const int64_t count = updates->type.element_count();
  const bool can_cut = count >= kMinUpdates && count <= INT32_MAX && Contains(colliding, 0) && layout.strides[0] == 0 &&
                       IsWide(type) && !IsComplex(type);
  const int64_t most = !can_cut ? 1 : std::min(updates->type.dim(0), count / (kUpdatesPerCopiedElement * size));
  const auto parts =
      static_cast<int64_t>(std::bit_floor<uint64_t>(std::min(most, lowering.target().max_scatter_parts)));
  if (parts <= 1) return builder.Put(target, offsets, updates, layout, combiner, colliding);

  const int64_t length = updates->type.dim(0) / parts;
  const auto in_parts = [&](Value* value) {
    Dims dims = Concatenated({parts}, value->type.dims());
    dims[1] = length;
    return builder.Reshape(builder.Slice(value, 0, 0, parts * length), dims);
  };
  const auto left_over = [&](Value* value) {
    return builder.Slice(value, 0, parts * length, value->type.dim(0) % parts);
  };
  // Only -0 leaves both zeros as they are.
  const Scalar neutral = combiner == kAdd && IsFloat(type) ? Scalar::FromDouble(type, -0.0) : Identity(combiner, type);
  Dims colliding_in_part = colliding;
  for (int64_t& dim : colliding_in_part) ++dim;
  Value* copies = builder.Put(builder.Splat(neutral, Concatenated({parts}, target->type.dims())), in_parts(offsets),
                              in_parts(updates), {layout.offset, Concatenated({size}, layout.strides)}, combiner,
                              colliding_in_part);
  Value* total = builder.Apply(combiner, {target, builder.Fold(combiner, copies, {0})});
  return builder.Put(total, left_over(offsets), left_over(updates), layout, combiner, colliding);
}

// A scatter whose body is not a simple combiner, for updates that go to different positions.
Values ScatterThroughBody(Lowering& lowering, const Region& body, const Values& targets, Value* offsets,
                          const Values& updates, const AffineIndex& layout) {
  Builder& builder = lowering.builder();
  Values arguments;
  for (Value* target : targets) arguments.push_back(builder.Take(target, Max(lowering.Wrap(offsets), 0), layout));
  arguments.insert(arguments.end(), updates.begin(), updates.end());
  const Values combined = lowering.MapRegion(body, arguments);
  Values results;
  for (size_t i = 0; i < targets.size(); ++i) {
    results.push_back(builder.Put(targets[i], offsets, combined[i], layout, std::nullopt, {}));
  }
  return results;
}

// The same for windows that may overlap: a loop takes them one at a time.
Values ScatterInTurn(Lowering& lowering, const Region& body, const Values& targets, Expr starts, const Values& updates,
                     const AffineIndex& layout, const Dims& window_dims) {
  Builder& builder = lowering.builder();
  const Dims& dims = updates[0]->type.dims();
  const Dims batch_dims = OtherDimensions(std::ssize(dims), window_dims);
  const Dims window = Picked(dims, window_dims);
  const AffineIndex window_layout{0, Picked(layout.strides, window_dims)};
  const Expr is_inside = starts >= 0;
  for (size_t i = 0; i < batch_dims.size(); ++i) {
    const Expr coordinate = starts.Like(builder.Iota(starts.element(), starts.type().dims(), static_cast<int64_t>(i)));
    starts = starts + coordinate * layout.strides[batch_dims[i]];
  }
  starts = Select(is_inside, starts, -1);

  const auto has_more = [&](const Values& carried) {
    return Values{lowering.Wrap(carried.back()) < starts.type().element_count()};
  };
  const auto scatter_one = [&](const Values& carried) {
    const Expr turn = lowering.Wrap(carried.back());
    Values windows;
    for (Value* update : updates) {
      Value* in_turns = builder.Transpose(update, Concatenated(batch_dims, window_dims));
      Value* first = builder.Broadcast(turn * Product(window), window);
      windows.push_back(builder.Take(in_turns, first, AffineIndex::Dense(window)));
    }
    Value* offsets = builder.Broadcast(builder.Take(starts, turn, {}), window);
    const Values current(carried.begin(), carried.end() - 1);
    Values next = ScatterThroughBody(lowering, body, current, offsets, windows, window_layout);
    next.push_back(turn + 1);
    return next;
  };
  Values initial = targets;
  initial.push_back(builder.Integer(OffsetType(updates[0]), 0));
  Values results = builder.While(initial, has_more, scatter_one);
  results.pop_back();
  return results;
}

}  // namespace

ElementType OffsetType(const Value* value) { return value->type.element_count() <= INT32_MAX ? kI32 : kI64; }

Value* TakeAlongLast(Builder& builder, Value* value, Value* indices) {
  Strided array = AsStrided(value);
  const int64_t stride = std::exchange(array.layout.strides.back(), 0);
  return builder.Take(array.base, Expr(builder, indices).Convert(OffsetType(array.base)) * stride, array.layout);
}

Values LowerDynamicSlice(Lowering& lowering, const Op& op, const Values& operands) {
  const Strided array = AsStrided(operands[0]);
  Value* offsets = SliceStart(lowering.builder(), std::span(operands).subspan(1), operands[0]->type.dims(),
                              op.attributes.Ints("slice_sizes"), array);
  return {lowering.builder().Take(array.base, offsets, array.layout)};
}

Values LowerDynamicUpdateSlice(Lowering& lowering, const Op& /*op*/, const Values& operands) {
  const Dims& dims = operands[0]->type.dims();
  const Strided array{operands[0], AffineIndex::Dense(dims)};
  Value* offsets =
      SliceStart(lowering.builder(), std::span(operands).subspan(2), dims, operands[1]->type.dims(), array);
  return {lowering.builder().Put(operands[0], offsets, operands[1], array.layout, std::nullopt, {})};
}

Values LowerGather(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const Attributes& attributes = op.attributes;
  const Windows windows{attributes.Ints("offset_dims"),           attributes.Ints("collapsed_slice_dims"),
                        attributes.Ints("operand_batching_dims"), attributes.Ints("start_indices_batching_dims"),
                        attributes.Ints("start_index_map"),       attributes.Int("index_vector_dim")};
  const Type& type = operands[0]->type;
  Value* indices = operands[1];
  const Dims sizes = op.kind == kGather ? attributes.Ints("slice_sizes") : KnownInts(operands[2]);
  if (!std::ranges::equal(sizes, type.dims(), [](int64_t size, int64_t dim) { return size >= 0 && size <= dim; })) {
    throw InvalidArgument("slices of size {} do not fit {}", ToString(sizes), type);
  }

  const Dims batch_dims = OtherDimensions(op.type().rank(), windows.window_dims);
  const Dims batch = Picked(indices->type.dims(), windows.IndexDims(indices));
  const Dims window = Picked(sizes, windows.ArrayWindowDims(type.rank()));
  Dims dims(op.type().rank());
  for (size_t i = 0; i < batch.size(); ++i) dims[batch_dims[i]] = batch[i];
  for (size_t i = 0; i < window.size(); ++i) dims[windows.window_dims[i]] = window[i];
  if (Contains(sizes, 0)) return {builder.Zeros(type.WithDims(dims))};

  const Strided array = AsStrided(operands[0]);
  Value* starts = StartsOf(builder, windows, indices, type.dims(), sizes, array).clamped();
  Value* offsets = builder.Broadcast(starts, dims, batch_dims);
  return {builder.Take(array.base, offsets, WindowLayout(windows, indices, array.layout))};
}

// As on XLA, a window that is partly outside is dropped whole; JAX's "drop" mode relies on that.
Values LowerScatter(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const Attributes& attributes = op.attributes;
  const Windows windows{
      attributes.Ints("update_window_dims"),           attributes.Ints("inserted_window_dims"),
      attributes.Ints("input_batching_dims"),          attributes.Ints("scatter_indices_batching_dims"),
      attributes.Ints("scatter_dims_to_operand_dims"), attributes.Int("index_vector_dim")};
  const Region& body = op.regions[0];
  const size_t count = op.results.size();
  Value* indices = operands[count];
  Values targets;
  Values updates;
  for (size_t i = 0; i < count; ++i) {
    targets.push_back(builder.Convert(operands[i], body.arguments[i]->type.element()));
    updates.push_back(builder.Convert(operands[count + 1 + i], body.arguments[i]->type.element()));
  }
  const Type& type = targets[0]->type;
  const Dims& dims = updates[0]->type.dims();
  if (type.element_count() == 0 || Product(dims) == 0) return targets;

  Dims sizes(type.rank(), 1);
  const Dims array_window_dims = windows.ArrayWindowDims(type.rank());
  for (size_t i = 0; i < array_window_dims.size(); ++i) sizes[array_window_dims[i]] = dims[windows.window_dims[i]];
  const Strided array{targets[0], AffineIndex::Dense(type.dims())};
  const Expr starts = StartsOf(builder, windows, indices, type.dims(), sizes, array).checked();
  const AffineIndex layout = WindowLayout(windows, indices, array.layout);
  Value* offsets = builder.Broadcast(starts, dims, OtherDimensions(std::ssize(dims), windows.window_dims));
  const bool unique = attributes.Bool("unique_indices") || starts.type().element_count() == 1;

  const std::optional<OpKind> combiner = SimpleCombiner(body);
  const bool overwrites = count == 1 && body.results[0] == body.arguments[1];
  if (overwrites || (combiner && (combiner == kAdd || !IsComplex(type.element())))) {
    const Dims colliding = unique ? Dims() : CollidingDims(windows, indices, type.rank());
    return {combiner ? ScatterInParts(lowering, targets[0], offsets, updates[0], layout, *combiner, colliding)
                     : builder.Put(targets[0], offsets, updates[0], layout, std::nullopt, colliding)};
  }
  if (unique) return ScatterThroughBody(lowering, body, targets, offsets, updates, layout);
  return ScatterInTurn(lowering, body, targets, starts, updates, layout, windows.window_dims);
}

}  // namespace berth
