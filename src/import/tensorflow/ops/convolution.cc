// Convolution, pooling and other ops over sliding windows, with their gradients.
#include <cmath>

#include "base/math.h"
#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

// Which dimension of a tensor is which.
struct Layout {
  int64_t batch;
  int64_t feature;
  Dims spatial;

  Layout Exchanged() const { return {feature, batch, spatial}; }
  Dims Shape(int64_t batch_size, int64_t features, const Dims& sizes) const {
    Dims dims(spatial.size() + 2);
    dims[batch] = batch_size;
    dims[feature] = features;
    for (size_t i = 0; i < spatial.size(); ++i) dims[spatial[i]] = sizes[i];
    return dims;
  }
};

Layout ImageLayout(const Node& node, int64_t rank) {
  if (rank < 3) throw InvalidArgument("expected a batch of images, got a tensor of rank {}", rank);
  const std::string_view format = node.String("data_format", "NHWC");
  if (format == "NCHW_VECT_C") throw UnsupportedForm("the data format NCHW_VECT_C");
  const bool has_features_first = format.starts_with("NC") || format == "CHANNELS_FIRST";
  return has_features_first ? Layout{0, 1, Sequence(rank - 2, 2)} : Layout{0, rank - 1, Sequence(rank - 2, 1)};
}

// In a kernel, the output features take the place of the batch.
Layout KernelLayout(int64_t rank) { return {rank - 1, rank - 2, Sequence(rank - 2)}; }

// A list with an entry for every dimension, which is all ones if it is empty.
Dims Steps(Dims given, size_t rank) {
  if (given.empty()) given.assign(rank, 1);
  if (given.size() != rank || std::ranges::any_of(given, [](int64_t step) { return step < 1 || step > INT32_MAX; })) {
    throw InvalidArgument("{} is not a positive number for each of {} dimensions", ToString(given), rank);
  }
  return given;
}

// The window over all the dimensions of `dims`, padded as the node says.
Window WindowOver(const Node& node, const Dims& dims, const Dims& sizes, const Dims& strides, const Dims& dilations) {
  Window window{Steps(sizes, dims.size()), Steps(strides, dims.size()), Steps(dilations, dims.size())};
  const std::string_view padding = node.String("padding");
  const Dims edges = padding == "EXPLICIT" ? node.Ints("explicit_paddings") : Dims(2 * dims.size(), 0);
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t reach = (window.sizes[i] - 1) * window.dilations[i] + 1;
    const int64_t last_start = (CeilDiv(dims[i], window.strides[i]) - 1) * window.strides[i];
    const int64_t lacking = padding == "SAME" ? std::max<int64_t>(last_start + reach - dims[i], 0) : 0;
    window.low.push_back(edges.at(2 * i) + lacking / 2);
    window.high.push_back(edges.at(2 * i + 1) + lacking - lacking / 2);
    if (dims[i] + window.low[i] + window.high[i] + window.strides[i] < reach) {
      throw InvalidArgument("a window of {} does not fit the shape {}", ToString(window.sizes), ToString(dims));
    }
  }
  return window;
}

Window Part(const Window& window, const Dims& axes) {
  return {Picked(window.sizes, axes), Picked(window.strides, axes), Picked(window.dilations, axes),
          Picked(window.low, axes), Picked(window.high, axes)};
}

// A convolution of TensorFlow's, whether it is wanted forwards or for one of its gradients.
class Convolution {
 public:
  Convolution(const Node& node, const Dims& input, const Dims& kernel)
      : input_(input), given_kernel_(kernel), kernel_(kernel), image_(ImageLayout(node, std::ssize(input))) {
    if (kernel.size() != input.size()) throw Mismatch();
    // A depthwise kernel has a few outputs for each input feature, which is then a group of its own.
    if (node.op.starts_with("Depthwise")) kernel_.back() *= std::exchange(kernel_[filter_.feature], 1);
    if (kernel_[filter_.feature] == 0 || input[image_.feature] % kernel_[filter_.feature] != 0) throw Mismatch();
    groups_ = input[image_.feature] / kernel_[filter_.feature];
    if (groups_ == 0 || kernel_.back() % groups_ != 0) throw Mismatch();
    const Dims sizes = image_.Shape(1, 1, Picked(kernel, filter_.spatial));
    window_ = Part(WindowOver(node, input, sizes, node.Ints("strides"), node.Ints("dilations")), image_.spatial);
    output_ = image_.Shape(input[0], kernel_.back(), window_.Counts(Picked(input, image_.spatial)));
  }

  Tensor Forward(Tensor input, Tensor kernel) const {
    return Emit(input, Reshape(kernel, kernel_), output_, {image_, filter_, image_}, window_,
                {{"feature_group_count", groups_}});
  }

  // The gradient, spread out by the strides, meets the reversed kernel with its inputs and outputs exchanged.
  Tensor InputGradient(Tensor kernel, Tensor gradient) const {
    const int64_t rank = std::ssize(window_.sizes);
    const int64_t inputs = kernel_[filter_.feature];
    const int64_t outputs = kernel_.back() / groups_;
    kernel = Transpose(Reshape(kernel, Concatenated(window_.sizes, {inputs, groups_, outputs})),
                       Concatenated(Sequence(rank), {rank + 1, rank, rank + 2}));
    kernel = Reshape(kernel, Concatenated(window_.sizes, {groups_ * inputs, outputs}));
    Window window{window_.sizes, Dims(rank, 1), window_.dilations};
    for (int64_t i = 0; i < rank; ++i) {
      window.low.push_back((window_.sizes[i] - 1) * window_.dilations[i] - window_.low[i]);
      window.high.push_back(input_[image_.spatial[i]] + window_.low[i] - SpreadSize(i));
    }
    return Emit(
        RequireDims(gradient, output_), kernel, input_, {image_, filter_.Exchanged(), image_}, window,
        {{"feature_group_count", groups_}, {"lhs_dilation", window_.strides}, {"window_reversal", Dims(rank, 1)}});
  }

  // The gradient is the kernel that slides over the input, and the sum goes over the batch.
  Tensor KernelGradient(Tensor input, Tensor gradient) const {
    Window window{Picked(output_, image_.spatial), window_.dilations, window_.strides, window_.low};
    for (int64_t i = 0; i < std::ssize(window.sizes); ++i) {
      const int64_t needed = (window_.sizes[i] - 1) * window_.dilations[i] + SpreadSize(i);
      window.high.push_back(needed - input_[image_.spatial[i]] - window_.low[i]);
    }
    const Layouts layouts{image_.Exchanged(), image_.Exchanged(), filter_.Exchanged()};
    return Reshape(
        Emit(input, RequireDims(gradient, output_), kernel_, layouts, window, {{"batch_group_count", groups_}}),
        given_kernel_);
  }

 private:
  struct Layouts {
    Layout input;
    Layout kernel;
    Layout output;
  };

  static Tensor Emit(Tensor input, Tensor kernel, const Dims& dims, const Layouts& layouts, const Window& window,
                     Attributes attributes) {
    const Type type(input.element(), dims);
    if (input.count() == 0 || kernel.count() == 0) return Full(input.emitter(), type, 0);
    attributes.Set("window_strides", window.strides);
    attributes.Set("rhs_dilation", window.dilations);
    attributes.Set("padding", window.Edges());
    attributes.Set("input_batch_dimension", layouts.input.batch);
    attributes.Set("input_feature_dimension", layouts.input.feature);
    attributes.Set("input_spatial_dimensions", layouts.input.spatial);
    attributes.Set("kernel_output_feature_dimension", layouts.kernel.batch);
    attributes.Set("kernel_input_feature_dimension", layouts.kernel.feature);
    attributes.Set("kernel_spatial_dimensions", layouts.kernel.spatial);
    attributes.Set("output_batch_dimension", layouts.output.batch);
    attributes.Set("output_feature_dimension", layouts.output.feature);
    attributes.Set("output_spatial_dimensions", layouts.output.spatial);
    return input.emitter().EmitOne(kConvolution, {input, kernel}, type, std::move(attributes));
  }

  // How far the outputs reach along a spatial dimension of the input, from the first one's start to the last one's.
  int64_t SpreadSize(int64_t i) const { return (output_[image_.spatial[i]] - 1) * window_.strides[i] + 1; }

  Error Mismatch() const {
    return InvalidArgument("the kernel {} does not fit the input {}", ToString(given_kernel_), ToString(input_));
  }

  Dims input_;
  Dims given_kernel_;
  Dims kernel_;  // With the inputs of one group, and the outputs of all.
  Layout image_;
  Layout filter_ = KernelLayout(std::ssize(input_));
  int64_t groups_ = 1;
  Window window_;  // Over the spatial dimensions.
  Dims output_;
};

// Any dimensions in front of an image's own are one batch.
Tensor Convolve(const Call& call) {
  const Tensor x = call[0];
  const int64_t batch_rank = x.rank() - call[1].rank() + 1;
  if (batch_rank < 1 || batch_rank > x.rank()) throw InvalidArgument("{} does not fit {}", call[1].type(), x.type());
  const Dims batch = Picked(x.dims(), Sequence(batch_rank));
  const Tensor images = Reshape(x, Concatenated({Product(batch)}, Dims(x.dims().begin() + batch_rank, x.dims().end())));
  const Tensor y = Convolution(call.node, images.dims(), call[1].dims()).Forward(images, call[1]);
  return Reshape(y, Concatenated(batch, Dims(y.dims().begin() + 1, y.dims().end())));
}

Tensor InputGradient(const Call& call) {
  Dims input = KnownShape(call[0]);
  // The shape may give the spatial sizes alone.
  if (std::ssize(input) + 2 == call[2].rank()) {
    input = ImageLayout(call.node, call[2].rank()).Shape(call[2].dim(0), call[1].dim(-2), input);
  }
  return Convolution(call.node, input, call[1].dims()).InputGradient(call[1], call[2]);
}

Tensor KernelGradient(const Call& call) {
  return Convolution(call.node, call[0].dims(), KnownShape(call[1])).KernelGradient(call[0], call[2]);
}

// An op's second version has the window's sizes and strides as its last inputs.
Window PoolWindow(const Call& call, const Dims& dims) {
  if (call.node.Has("ksize"))
    return WindowOver(call.node, dims, call.node.Ints("ksize"), call.node.Ints("strides"), {});
  return WindowOver(call.node, dims, KnownInts(call[call.size() - 2]), KnownInts(call[call.size() - 1]), {});
}

Tensor MaxPool(const Call& call) { return ReduceWindow(kMaximum, call[0], PoolWindow(call, call[0].dims())); }

Tensor MaxPoolGradient(const Call& call) {
  const Tensor x = call[0];
  const Window window = PoolWindow(call, x.dims());
  const std::vector<Type> scalars(2, Type(x.element(), {}));
  Region keeps = call.emitter.BuildRegion(scalars, [](const Tensors& pair) { return Tensors{pair[0] >= pair[1]}; });
  return call.emitter.EmitOne(
      kSelectAndScatter, {x, call[2], IdentityOf(kAdd, x)}, x.type(),
      {{"window_dimensions", window.sizes}, {"window_strides", window.strides}, {"padding", window.Edges()}},
      {std::move(keeps), ScalarRegion(x, kAdd)});
}

// How many elements of `dims` each position of the window covers. The padding does not count.
Tensor Coverage(Tensor like, const Window& window, const Dims& dims) {
  const Dims counts = window.Counts(dims);
  Tensor product = Full(like.emitter(), Type(like.element(), {}), 1);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const bool is_padded = window.low[axis] + window.high[axis] > 0;
    Dims shape(dims.size(), 1);
    shape[axis] = is_padded ? counts[axis] : 1;
    std::vector<double> covered;
    for (int64_t start = -window.low[axis]; std::ssize(covered) < shape[axis]; start += window.strides[axis]) {
      covered.push_back(
          static_cast<double>(std::min(start + window.sizes[axis], dims[axis]) - std::max<int64_t>(start, 0)));
    }
    if (window.sizes[axis] > 1) product = product * Floats(like.emitter(), Type(like.element(), shape), covered);
  }
  return product;
}

Tensor AveragePool(const Call& call) {
  const Tensor x = Widen(call[0]);
  const Window window = PoolWindow(call, x.dims());
  return Convert(ReduceWindow(kAdd, x, window) / Coverage(x, window, x.dims()), call[0].element());
}

Tensor AveragePoolGradient(const Call& call) {
  const Dims dims = KnownShape(call[0]);
  const Window window = PoolWindow(call, dims);
  const Tensor gradient = Widen(RequireDims(call[1], window.Counts(dims)));
  const Dims ones(dims.size(), 1);
  const Dims zeros(dims.size(), 0);
  Dims low;
  Dims high;
  Dims gaps;
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t count = gradient.dims()[i];
    low.push_back(window.sizes[i] - 1 - window.low[i]);
    high.push_back(dims[i] + window.low[i] - (count == 0 ? 0 : (count - 1) * window.strides[i] + 1));
    gaps.push_back(window.strides[i] - 1);
  }
  const Tensor shares = Pad(gradient / Coverage(gradient, window, dims), 0, low, high, gaps);
  return Convert(ReduceWindow(kAdd, shares, {window.sizes, ones, ones, zeros, zeros}), call[1].element());
}

// For each element of the window in turn, what lies under it at every position.
Tensors Taps(Tensor x, const Window& window, Operand fill) {
  if (Product(window.sizes) > kMaxResults) throw UnsupportedForm(fmt::format("a window of {}", ToString(window.sizes)));
  const Dims counts = window.Counts(x.dims());
  Tensors taps = {Pad(x, fill, window.low, window.high)};
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Tensors finer;
    for (const Tensor tap : taps) {
      for (int64_t i = 0; i < window.sizes[axis]; ++i) {
        finer.push_back(Slice(tap, axis, i * window.dilations[axis], counts[axis], window.strides[axis]));
      }
    }
    taps = std::move(finer);
  }
  return taps;
}

Tensor ExtractPatches(const Call& call) {
  const Node& node = call.node;
  const Window window = WindowOver(node, call[0].dims(), node.Ints("ksizes"), node.Ints("strides"), node.Ints("rates"));
  return Concatenate(Taps(call[0], window, 0), call[0].rank() - 1);
}

Tensor Dilate(const Call& call) {
  const Tensor x = RequireRank(call[0], 4);
  const Tensor kernel = Reshape(call[1], {call[1].dim(0) * call[1].dim(1), x.dim(3)});
  const Window window = WindowOver(call.node, x.dims(), {1, call[1].dim(0), call[1].dim(1), 1},
                                   call.node.Ints("strides"), call.node.Ints("rates"));
  return Reduce(kMaximum, Stack(Taps(x, window, IdentityOf(kMaximum, x)), 3) + kernel, {3});
}

Items MaxPoolWithPositions(const Call& call) {
  const Tensor x = RequireRank(call[0], 4);
  const Window window = PoolWindow(call, x.dims());
  Dims counted = x.dims();
  if (!call.node.Bool("include_batch_in_index")) counted[0] = 1;
  const Tensor positions = Reshape(Iota(call.emitter, Type(kI64, {Product(counted)}), 0), counted);
  const Tensor greatest = ReduceWindow(kMaximum, x, window);
  const Tensor is_greatest = Equal(Stack(Taps(x, window, IdentityOf(kMaximum, x)), 0), greatest);
  const Tensor none = IdentityOf(kMinimum, positions);
  const Tensor candidates = Stack(Taps(BroadcastTo(positions, x.dims()), window, none), 0);
  const Tensor first = Reduce(kMinimum, Select(is_greatest, candidates, none), {0});
  return {greatest, Convert(first, call.node.Element("Targmax", kI64))};
}

Tensor LocalResponseNorm(const Call& call) {
  const Tensor x = Widen(RequireRank(call[0], 4));
  const int64_t radius = std::clamp<int64_t>(call.node.Int("depth_radius", 5), 0, x.dim(3));
  const Dims ones(4, 1);
  const Dims edges = {0, 0, 0, radius};
  const Tensor sums = ReduceWindow(kAdd, x * x, {{1, 1, 1, 2 * radius + 1}, ones, ones, edges, edges});
  const Tensor base = call.node.Float("bias", 1) + call.node.Float("alpha", 1) * sums;
  return Convert(x * Apply(kPower, base, -call.node.Float("beta", 0.5F)), call[0].element());
}

// clang-format off
constexpr OpRow kOps[] = {
    {"AvgPool AvgPool3D",                        AveragePool},
    {"AvgPool3DGrad AvgPoolGrad",                AveragePoolGradient},
    {"Conv Conv2D Conv3D DepthwiseConv2dNative", Convolve},
    {"Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter", KernelGradient},
    {"Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput", InputGradient},
    {"Dilation2D",                               Dilate},
    {"ExtractImagePatches ExtractVolumePatches", ExtractPatches},
    {"LRN",                                      LocalResponseNorm},
    {"MaxPool MaxPool3D MaxPoolV2",              MaxPool},
    {"MaxPool3DGrad MaxPoolGrad MaxPoolGradV2",  MaxPoolGradient},
    {"MaxPoolWithArgmax",                        MaxPoolWithPositions, "output argmax"},
};
// clang-format on

}  // namespace

OpRows ConvolutionOps() { return kOps; }

}  // namespace berth::tensorflow
