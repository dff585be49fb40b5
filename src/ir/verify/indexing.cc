// The rules for gather and scatter, which share their dimension numbers under different names.
#include <algorithm>

#include "ir/verify/checks.h"

namespace berth::verify {
namespace {

// The names of the attributes. "The slices" are gather's result and scatter's updates.
struct IndexingNames {
  std::string_view window;  // The slices' dimensions that run through a window of the operand.
  std::string_view collapsed;
  std::string_view operand_batching;
  std::string_view indices_batching;
  std::string_view index_map;
};
constexpr IndexingNames kGatherNames = {"offset_dims", "collapsed_slice_dims", "operand_batching_dims",
                                        "start_indices_batching_dims", "start_index_map"};
constexpr IndexingNames kScatterNames = {"update_window_dims", "inserted_window_dims", "input_batching_dims",
                                         "scatter_indices_batching_dims", "scatter_dims_to_operand_dims"};

struct Indexing {
  Dims window;   // Dimensions of the slices.
  Dims dropped;  // The operand's dimensions that the windows lack.
  Dims batch_shape;

  int64_t slices_rank() const { return std::ssize(window) + std::ssize(batch_shape); }
};

const Dims& SortedDimensionsAttribute(const Op& op, std::string_view name, int64_t rank) {
  const Dims& dimensions = DimensionsAttribute(op, name, rank);
  if (!std::ranges::is_sorted(dimensions)) throw InvalidArgument("{} must ascend, got {}", name, ToString(dimensions));
  return dimensions;
}

Indexing CheckIndexing(const Op& op, const IndexingNames& names, const Type& operand, const Type& indices,
                       const Type& slices) {
  RequireKind("the indices", indices, kIntegers);
  const int64_t vector_dim = DimensionAttribute(op, "index_vector_dim", indices.rank() + 1);
  const Dims& collapsed = SortedDimensionsAttribute(op, names.collapsed, operand.rank());
  const Dims& operand_batching = SortedDimensionsAttribute(op, names.operand_batching, operand.rank());
  const Dims& indices_batching = DimensionsAttribute(op, names.indices_batching, indices.rank());
  const Dims& index_map = DimensionsAttribute(op, names.index_map, operand.rank());
  Indexing indexing{.window = SortedDimensionsAttribute(op, names.window, slices.rank()),
                    .dropped = Concatenated(collapsed, operand_batching),
                    .batch_shape = SizesExcept(indices.dims(), {vector_dim})};

  RequireDimensions("the operand's collapsed and batching dimensions", indexing.dropped, operand.rank());
  RequireDimensions("the operand's indexed and batching dimensions", Concatenated(index_map, operand_batching),
                    operand.rank());
  RequireRank("the operand", operand, indexing.window.size() + indexing.dropped.size());
  CommonSize("the length of an index vector and the number of indexed dimensions",
             vector_dim < indices.rank() ? indices.dim(vector_dim) : 1, std::ssize(index_map));

  RequireCount(names.indices_batching, indices_batching.size(), operand_batching.size());
  for (size_t i = 0; i < indices_batching.size(); ++i) {
    if (indices_batching[i] == vector_dim) {
      throw InvalidArgument("{} must not hold index_vector_dim, which is {}", names.indices_batching, vector_dim);
    }
    CommonSize("the batch sizes of the operand and the indices", operand.dim(operand_batching[i]),
               indices.dim(indices_batching[i]));
  }
  return indexing;
}

// Requires `slices` to be the batch shape interleaved with `window_shape`.
void RequireSlices(std::string_view what, const Type& slices, const Indexing& indexing, const Dims& window_shape) {
  RequireRank(what, slices, indexing.slices_rank());
  Dims shape = indexing.batch_shape;
  for (size_t i = 0; i < window_shape.size(); ++i) shape.insert(shape.begin() + indexing.window[i], window_shape[i]);
  RequireShape(what, slices, shape);
}

void CheckGather(const Op& op, const Dims& slice_sizes) {
  const Type& operand = Operand(op, 0);
  const Indexing indexing = CheckIndexing(op, kGatherNames, operand, Operand(op, 1), op.type());
  for (int i = 0; i < operand.rank(); ++i) RequireAtMost("a slice's size", slice_sizes[i], operand.dim(i));
  for (const int64_t size : SizesAt(slice_sizes, indexing.dropped)) {
    RequireAtMost("a slice's size in a collapsed or batching dimension", size, 1);
  }
  RequireSlices("the result", op.type(), indexing, SizesExcept(slice_sizes, indexing.dropped));
  RequireElementOf("the result", op.type(), operand);
}

void Gather(const Op& op) { CheckGather(op, SizesAttribute(op, "slice_sizes", Operand(op, 0).rank(), 0)); }

void DynamicGather(const Op& op) {
  const int rank = Operand(op, 0).rank();
  RequireIndexVector("the slice sizes", Operand(op, 2), rank);
  CheckGather(op, Dims(rank, kUnknownDim));
}

// The operands are the inputs, the indices, and an update for each input.
void Scatter(const Op& op) {
  const size_t count = op.results.size();
  RequireAtLeast("the number of results", std::ssize(op.results), 1);
  RequireCount("operands", op.operands.size(), 2 * count + 1);
  const std::span<Value* const> inputs = std::span(op.operands).first(count);
  const std::span<Value* const> updates = std::span(op.operands).last(count);
  const Type input = Operand(op, 0).WithDims(CommonShape("the inputs", inputs));
  const Type update = updates[0]->type.WithDims(CommonShape("the updates", updates));

  const Indexing indexing = CheckIndexing(op, kScatterNames, input, Operand(op, count), update);
  RequireSlices("each update", update, indexing, Dims(indexing.window.size(), kUnknownDim));
  const Dims room = SizesExcept(input.dims(), indexing.dropped);
  for (size_t i = 0; i < room.size(); ++i) RequireAtMost("a window's size", update.dim(indexing.window[i]), room[i]);

  RequireReducer(op.regions[0], inputs);
  for (size_t i = 0; i < count; ++i) {
    RequireElementOf("each update", updates[i]->type, inputs[i]->type);
    RequireShapeAndElementOf("each result", Result(op, i), input.dims(), op.regions[0].results[i]->type);
  }
}

void TorchIndexSelect(const Op& op) {
  const Type& operand = Operand(op, 0);
  const Type& index = Operand(op, 1);
  RequireKind("the index", index, kIntegers);
  const int64_t axis = DimensionAttribute(op, "dim", operand.rank());
  const int64_t batch_rank = DimensionAttribute(op, "batch_dims", std::min<int64_t>(axis, index.rank()) + 1);
  for (int64_t i = 0; i < batch_rank; ++i) CommonSize("the batch sizes", operand.dim(i), index.dim(i));
  Dims shape = SizesExcept(operand.dims(), {axis});
  shape.insert(shape.begin() + axis, index.dims().begin() + batch_rank, index.dims().end());
  RequireShapeAndElementOf("the result", op.type(), shape, operand);
}

constexpr Rule kRules[] = {
    {OpKind::kDynamicGather, DynamicGather},
    {OpKind::kGather, Gather},
    {OpKind::kScatter, Scatter},
    {OpKind::kTorchIndexSelect, TorchIndexSelect},
};

}  // namespace

std::span<const Rule> IndexingRules() { return kRules; }

}  // namespace berth::verify
