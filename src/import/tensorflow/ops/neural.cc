// Bias, normalisation, softmax and losses.
#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;

// Moves between a tensor and the vectors that hold a number for each of its channels.
class Channels {
 public:
  Channels(const Node& node, Tensor x)
      : dims_(x.dims()),
        axis_(Axis(node.String("data_format", "NHWC").starts_with("NC") ? 1 : -1, x.rank())),
        others_(OtherDimensions(x.rank(), {axis_})) {}

  Tensor Spread(Tensor vector) const { return BroadcastInDim(RequireDims(vector, {dims_[axis_]}), dims_, {axis_}); }
  Tensor Sum(Tensor x) const { return tensorflow::Sum(x, others_); }
  Tensor Mean(Tensor x) const { return tensorflow::Mean(x, others_); }
  int64_t sample_count() const { return Product(Picked(dims_, others_)); }

 private:
  Dims dims_;
  int64_t axis_;
  Dims others_;
};

Tensor InverseDeviation(const Call& call, Tensor variance) {
  return Apply(kRsqrt, variance + call.node.Float("epsilon", 1e-4F));
}

// After the result come the new running mean and variance, and then the mean and variance that the gradient needs.
Items BatchNorm(const Call& call) {
  const Tensor x = Convert(call[0], call[1].element());
  const Channels channels(call.node, x);
  const bool is_training = call.node.Bool("is_training", true);
  const Tensor mean = is_training ? channels.Mean(x) : call[3];
  if (!is_training) {
    const Tensor scale = call[1] * InverseDeviation(call, call[4]);
    const Tensor y = x * channels.Spread(scale) + channels.Spread(call[2] - mean * scale);
    return {Convert(y, call[0].element()), mean, call[4], mean, call[4], mean};
  }
  const Tensor centred = x - channels.Spread(mean);
  const Tensor variance = channels.Mean(centred * centred);
  const Tensor y = centred * channels.Spread(call[1] * InverseDeviation(call, variance)) + channels.Spread(call[2]);

  const auto count = static_cast<double>(channels.sample_count());
  const double factor = call.node.Float("exponential_avg_factor", 1);
  const auto running = [&](size_t input, Tensor now) {
    return factor == 1 ? now : (1 - factor) * call[input] + factor * now;
  };
  const Tensor unbiased = variance * (count / std::max(count - 1, 1.0));
  return {Convert(y, call[0].element()), running(3, mean), running(4, unbiased), mean, variance, mean};
}

Items BatchNormGradient(const Call& call) {
  const Tensor gradient = Convert(call[0], call[2].element());
  const Channels channels(call.node, gradient);
  const Tensor inverse = InverseDeviation(call, call[4]);
  const Tensor normalized = (Convert(call[1], call[2].element()) - channels.Spread(call[3])) * channels.Spread(inverse);
  const Tensor of_scale = channels.Sum(gradient * normalized);
  const Tensor of_offset = channels.Sum(gradient);
  Tensor projected = gradient;
  if (call.node.Bool("is_training", true)) {
    const int64_t count = channels.sample_count();
    projected = gradient - channels.Spread(of_offset / count) - normalized * channels.Spread(of_scale / count);
  }
  const Tensor of_input = Convert(projected * channels.Spread(call[2] * inverse), call[0].element());
  return {of_input, of_scale, of_offset, FullLike(inverse, 0), FullLike(inverse, 0)};
}

Tensor BelowGreatest(Tensor x) { return x - Reduce(kMaximum, x, {Axis(-1, x.rank())}, true); }

Tensor Softmax(Tensor x) {
  const Tensor powers = Exp(BelowGreatest(x));
  return powers / Sum(powers, {x.rank() - 1}, true);
}

Tensor LogSoftmax(Tensor x) {
  const Tensor shifted = BelowGreatest(x);
  return shifted - Log(Sum(Exp(shifted), {x.rank() - 1}, true));
}

// Both give the loss and its gradient.
Items CrossEntropy(const Call& call) {
  const Tensors pair = Operand::Pair(Widen(call[0]), Widen(call[1]));
  const Tensor loss = Sum(-LogSoftmax(RequireRank(pair[0], 2)) * pair[1], {1});
  return {Convert(loss, call[0].element()), Convert(Softmax(pair[0]) - pair[1], call[0].element())};
}

Items SparseCrossEntropy(const Call& call) {
  const Tensor logits = Widen(RequireRank(call[0], 2));
  const Tensor labels = RequireDims(call[1], {logits.dim(0)});
  call.CheckIndices(labels, logits.dim(1));
  const Tensor is_label =
      Equal(Iota(call.emitter, logits.type().WithElement(labels.element()), 1), ExpandDims(labels, 1));
  const Tensor loss = -Sum(Select(is_label, LogSoftmax(logits), 0), {1});
  const Tensor gradient = Softmax(logits) - Convert(is_label, logits.element());
  return {Convert(loss, call[0].element()), Convert(gradient, call[0].element())};
}

// clang-format off
constexpr OpRow kOps[] = {
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", BatchNorm,
     "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
    {"FusedBatchNormGrad FusedBatchNormGradV2", BatchNormGradient,
     "x_backprop scale_backprop offset_backprop reserve_space_3 reserve_space_4"},
    {"FusedBatchNormGradV3", BatchNormGradient,
     "x_backprop scale_backprop offset_backprop reserve_space_4 reserve_space_5"},
    {"LogSoftmax",                          LogSoftmax},
    {"Softmax",                             Softmax},
    {"SoftmaxCrossEntropyWithLogits",       CrossEntropy, "loss backprop"},
    {"SparseSoftmaxCrossEntropyWithLogits", SparseCrossEntropy, "loss backprop"},
    {"BiasAdd BiasAddV1", [](const Call& call) { return call[0] + Channels(call.node, call[0]).Spread(call[1]); }},
    {"BiasAddGrad",       [](const Call& call) { return Channels(call.node, call[0]).Sum(call[0]); }},
};
// clang-format on

}  // namespace

OpRows NeuralOps() { return kOps; }

}  // namespace berth::tensorflow
