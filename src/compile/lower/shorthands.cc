// The ops that are shorthand for a few others, such as batch normalisation and einsum.
#include "base/error.h"
#include "compile/core/core_ops.h"
#include "compile/core/scalar_ops.h"
#include "compile/lower/named_ops.h"
#include "compile/shape_dependence.h"

namespace berth {
namespace {

using enum OpKind;

// Moves between a tensor and the vectors that hold one number for each of its features.
class Features {
 public:
  Features(Builder& builder, const Op& op, Dims dims)
      : builder_(builder),
        dims_(std::move(dims)),
        axis_(op.attributes.Int("feature_index")),
        others_(OtherDimensions(std::ssize(dims_), {axis_})),
        epsilon_(op.attributes.Float("epsilon")) {}

  Expr Spread(Expr vector) const { return vector.Like(builder_.Broadcast(vector, dims_, {axis_})); }
  Expr Sum(Expr tensor) const { return tensor.Like(builder_.Fold(kAdd, tensor, others_)); }
  Expr Mean(Expr tensor) const { return Sum(tensor) / Product(Picked(dims_, others_)); }
  Expr Deviation(Expr variance) const { return (variance + epsilon_).Apply(kSqrt); }
  Expr Normalize(Expr x, Expr mean, Expr variance) const { return (x - Spread(mean)) / Spread(Deviation(variance)); }

 private:
  Builder& builder_;
  Dims dims_;
  int64_t axis_;
  Dims others_;
  double epsilon_;
};

Values BatchNormGradients(const Features& features, Expr x, Expr scale, Expr mean, Expr variance, Expr gradient) {
  const Expr normalized = features.Normalize(x, mean, variance);
  const Expr projected = gradient - features.Spread(features.Mean(gradient)) -
                         normalized * features.Spread(features.Mean(gradient * normalized));
  return {projected * features.Spread(scale / features.Deviation(variance)), features.Sum(gradient * normalized),
          features.Sum(gradient)};
}

// A tensor with a letter for each of its dimensions.
struct Labelled {
  Value* value;
  std::string labels;

  bool Has(char label) const { return labels.find(label) != std::string::npos; }
  Dims PositionsOf(std::string_view wanted) const {
    Dims positions;
    for (const char label : wanted) positions.push_back(static_cast<int64_t>(labels.find(label)));
    return positions;
  }
};

// Takes the diagonal along a letter that repeats, and sums along those that are not among `needed`.
Labelled KeepOnly(Builder& builder, const Labelled& tensor, std::string_view needed) {
  const Dims strides = RowMajorStrides(tensor.value->type.dims());
  Labelled diagonal;
  Dims dims;
  AffineIndex layout;
  for (size_t i = 0; i < tensor.labels.size(); ++i) {
    if (!diagonal.Has(tensor.labels[i])) {
      diagonal.labels += tensor.labels[i];
      dims.push_back(tensor.value->type.dims()[i]);
      layout.strides.push_back(0);
    }
    layout.strides[diagonal.labels.find(tensor.labels[i])] += strides[i];
  }
  std::string kept;
  std::string summed;
  for (const char label : diagonal.labels) (needed.find(label) == std::string_view::npos ? summed : kept) += label;
  return {builder.Fold(kAdd, builder.View(tensor.value, dims, layout), diagonal.PositionsOf(summed)), kept};
}

Labelled Multiply(Lowering& lowering, const Labelled& lhs, const Labelled& rhs, std::string_view output,
                  ElementType type) {
  std::string batch;
  std::string summed;
  std::string free;
  for (const char label : lhs.labels) {
    if (!rhs.Has(label)) {
      free += label;
    } else {
      (output.find(label) == std::string_view::npos ? summed : batch) += label;
    }
  }
  for (const char label : rhs.labels) {
    if (!lhs.Has(label)) free += label;
  }
  const Type result(type, Dims(batch.size() + free.size(), kUnknownDim));
  const Values product = lowering.LowerStandIn(kDotGeneral, {lhs.value, rhs.value}, {result},
                                               {{"lhs_batching_dimensions", lhs.PositionsOf(batch)},
                                                {"rhs_batching_dimensions", rhs.PositionsOf(batch)},
                                                {"lhs_contracting_dimensions", lhs.PositionsOf(summed)},
                                                {"rhs_contracting_dimensions", rhs.PositionsOf(summed)}});
  return {product[0], batch + free};
}

}  // namespace

Values LowerBatchNorm(Lowering& lowering, const Op& op, const Values& operands) {
  const ElementType type = operands[0]->type.element();
  std::vector<Expr> inputs;
  for (Value* operand : operands) inputs.push_back(lowering.Wrap(operand).Convert(WideType(type)));
  const Expr x = inputs[0];
  const Expr scale = inputs[1];
  const Features features(lowering.builder(), op, x.type().dims());

  Values results;
  if (op.kind == kBatchNormGrad) {
    results = BatchNormGradients(features, x, scale, inputs[2], inputs[3], inputs[4]);
  } else {
    const bool is_training = op.kind == kBatchNormTraining;
    const Expr mean = is_training ? features.Mean(x) : inputs[3];
    const Expr centred = x - features.Spread(mean);
    const Expr variance = is_training ? features.Mean(centred * centred) : inputs[4];
    results = {features.Normalize(x, mean, variance) * features.Spread(scale) + features.Spread(inputs[2])};
    if (is_training) results.insert(results.end(), {mean, variance});
  }
  for (Value*& result : results) result = lowering.builder().Convert(result, type);
  return results;
}

// The verifier has seen to it that the configuration is "ab,bc->ac" or the like, with a letter for each dimension.
Values LowerEinsum(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const std::string& config = op.attributes.String("einsum_config");
  const std::string output = config.substr(config.find('>') + 1);
  const Labelled lhs{operands[0], config.substr(0, operands[0]->type.rank())};
  Labelled result;
  if (op.kind == kUnaryEinsum) {
    result = KeepOnly(builder, lhs, output);
  } else {
    const Labelled rhs{operands[1], config.substr(lhs.labels.size() + 1, operands[1]->type.rank())};
    result = Multiply(lowering, KeepOnly(builder, lhs, output + rhs.labels),
                      KeepOnly(builder, rhs, output + lhs.labels), output, op.type().element());
  }
  if (result.labels.size() != output.size()) throw InvalidArgument("the result of '{}' repeats a letter", config);
  return {builder.Convert(builder.Transpose(result.value, result.PositionsOf(output)), op.type().element())};
}

// Where only the start is unknown, this is a dynamic_slice: that is how a loop reads an array of unknown shape.
Values LowerRealDynamicSlice(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const Value* sizes = SliceSizesOf(op);
  if (sizes == nullptr || LiteralOf(operands[1]) != nullptr || !IsSplatOf(operands[3], 1)) {
    return LowerSlice(lowering, op, operands);
  }
  Values sliced = {operands[0]};
  for (int64_t i = 0; i < operands[1]->type.element_count(); ++i)
    sliced.push_back(builder.View(operands[1], {}, {i, {}}));
  return lowering.LowerStandIn(kDynamicSlice, sliced, {op.type().WithElement(op.type().element())},
                               {{"slice_sizes", KnownInts(lowering.Lowered(sizes))}});
}

Values LowerSetDimensionSize(Lowering& lowering, const Op& op, const Values& operands) {
  const int64_t axis = op.attributes.Int("dimension");
  const int64_t size = KnownInt(operands[1]);
  if (size < 0 || size > operands[0]->type.dim(axis)) {
    throw InvalidArgument("dimension {} of {} cannot have the size {}", axis, operands[0]->type, size);
  }
  return {lowering.builder().Slice(operands[0], axis, 0, size)};
}

Values LowerTorchIndexSelect(Lowering& lowering, const Op& op, const Values& operands) {
  const int64_t axis = op.attributes.Int("dim");
  const Dims batch = Sequence(op.attributes.Int("batch_dims"));
  const int64_t index_rank = operands[1]->type.rank();
  const Dims indexed = Concatenated(batch, Sequence(index_rank - std::ssize(batch), axis));
  Dims sizes = operands[0]->type.dims();
  for (const int64_t single : Concatenated(batch, {axis})) sizes[single] = std::min<int64_t>(sizes[single], 1);
  return lowering.LowerStandIn(kGather, operands, {op.type().WithElement(op.type().element())},
                               {{"offset_dims", OtherDimensions(op.type().rank(), indexed)},
                                {"collapsed_slice_dims", Dims{axis}},
                                {"operand_batching_dims", batch},
                                {"start_indices_batching_dims", batch},
                                {"start_index_map", Dims{axis}},
                                {"index_vector_dim", index_rank},
                                {"slice_sizes", sizes}});
}

}  // namespace berth
