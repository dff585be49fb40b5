// Resizing and cropping images, their colours, and choosing among boxes. Images are [batch, height, width, channels].
#include <array>

#include "import/tensorflow/ops/op_table.h"
#include "import/tensorflow/ops/resampling.h"
#include "import/tensorflow/translate/control_flow.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

// With more taps to a pixel than this, resampling is a matrix product.
constexpr size_t kMaxGatheredTaps = 4;

// Old pixels along one axis and new ones along the other.
Tensor AsMatrix(Tensor like, const Resampling& resampling, int64_t old_size) {
  std::vector<double> weights(resampling.size() * old_size);
  for (size_t pixel = 0; pixel < resampling.size(); ++pixel) {
    for (const Tap& tap : resampling[pixel]) weights[pixel * old_size + tap.source] += tap.weight;
  }
  return Floats(like.emitter(), Type(like.element(), {std::ssize(resampling), old_size}), weights);
}

// Replaces `axis` of the images with the other axis of the matrix.
Tensor MultiplyAlong(Tensor x, int64_t axis, Tensor matrix, int64_t summed) {
  const Tensor product = Dot(x, matrix, {.lhs_summed = {axis}, .rhs_summed = {summed}});
  return Transpose(product, axis == 1 ? Dims{0, 3, 1, 2} : Dims{0, 1, 3, 2});
}

// Growing by a whole factor repeats each pixel, which takes no table.
Tensor Pick(Tensor x, int64_t axis, const Dims& sources) {
  const int64_t factor = std::ssize(sources) / x.dim(axis);
  bool repeats = factor * x.dim(axis) == std::ssize(sources);
  for (int64_t pixel = 0; repeats && pixel < std::ssize(sources); ++pixel) repeats = sources[pixel] == pixel / factor;
  if (!repeats) return Gather(x, Integers(x.emitter(), kI32, sources), axis);
  Dims spread = x.dims();
  spread.insert(spread.begin() + axis + 1, factor);
  Dims dims = x.dims();
  dims[axis] *= factor;
  return Reshape(BroadcastTo(ExpandDims(x, axis + 1), spread), dims);
}

Tensor Resample(Tensor x, int64_t axis, const Resampling& resampling) {
  const auto [fewest, most] = std::ranges::minmax(resampling, {}, &std::vector<Tap>::size);
  if (fewest.size() != most.size() || most.empty() || most.size() > kMaxGatheredTaps) {
    return MultiplyAlong(x, axis, AsMatrix(x, resampling, x.dim(axis)), 1);
  }
  Dims shape(x.rank(), 1);
  shape[axis] = std::ssize(resampling);
  std::optional<Tensor> sum;
  for (size_t i = 0; i < most.size(); ++i) {
    Dims sources;
    std::vector<double> weights;
    for (const std::vector<Tap>& taps : resampling) {
      sources.push_back(taps[i].source);
      weights.push_back(taps[i].weight);
    }
    const Tensor term = Pick(x, axis, sources) * Floats(x.emitter(), Type(x.element(), shape), weights);
    sum = sum ? *sum + term : term;
  }
  return *sum;
}

ResizeAxis AxisOf(const Call& call, int64_t old_size, int64_t new_size) {
  return {old_size, new_size, call.node.Bool("align_corners"), call.node.Bool("half_pixel_centers")};
}

template <Resampling (*kMethod)(const ResizeAxis&)>
Tensor Resize(const Call& call) {
  const Dims sizes = KnownShape(RequireDims(call[1], {2}));
  Tensor x = RequireRank(call[0], 4);
  if (call.node.op != "ResizeNearestNeighbor") x = Convert(x, kF32);
  for (const int64_t axis : {2, 1}) x = Resample(x, axis, kMethod(AxisOf(call, x.dim(axis), sizes[axis - 1])));
  return x;
}

// The second input is the old images, or for the nearest neighbour their size.
template <Resampling (*kMethod)(const ResizeAxis&)>
Tensor ResizeGradient(const Call& call) {
  const bool has_images = call[1].rank() == 4;
  const Dims sizes = has_images ? Dims{call[1].dim(1), call[1].dim(2)} : KnownShape(RequireDims(call[1], {2}));
  Tensor x = RequireRank(call[0], 4);
  for (const int64_t axis : {1, 2}) {
    x = MultiplyAlong(x, axis, AsMatrix(x, kMethod(AxisOf(call, sizes[axis - 1], x.dim(axis))), sizes[axis - 1]), 0);
  }
  return has_images ? Convert(x, call[1].element()) : x;
}

Tensor ScaleAndTranslate(const Call& call) {
  const Dims sizes = KnownShape(RequireDims(call[1], {2}));
  Tensor x = Convert(RequireRank(call[0], 4), kF32);
  for (const int64_t axis : {1, 2}) {
    const auto number = [&](size_t input) { return static_cast<float>(KnownNumber(At(call[input], 0, axis - 1))); };
    x = Resample(x, axis,
                 KernelResampling({x.dim(axis), sizes[axis - 1]}, call.node.String("kernel_type", "lanczos3"),
                                  number(2), number(3), call.node.Bool("antialias", true)));
  }
  return x;
}

// For each box, `count` positions from its one edge to the other along an axis of `size` pixels.
Tensor PositionsInBoxes(Tensor boxes, int64_t coordinate, int64_t size, int64_t count) {
  const Tensor first = Slice(boxes, 1, coordinate, 1);
  const Tensor last = Slice(boxes, 1, coordinate + 2, 1);
  if (count == 1) return 0.5 * (first + last) * (size - 1);
  const Tensor steps = Iota(boxes.emitter(), Type(kF32, {1, count}), 1);
  // Each product is exact in f64 and then rounded, so that it is not fused with the sum. A box's edge then lands where
  // it does in TensorFlow, and not just outside the image.
  const auto times = [](Tensor a, Operand b) { return Convert(Convert(a, kF64) * b, kF32); };
  return times(first, size - 1) + times(steps, Convert((last - first) * (size - 1) / (count - 1), kF64));
}

Tensor CropAndResize(const Call& call) {
  const Tensor images = Convert(RequireRank(call[0], 4), kF32);
  const Dims sizes = KnownShape(RequireDims(call[3], {2}));
  const Tensor boxes = RequireDims(call[1], {call[2].count(), 4});
  call.CheckIndices(call[2], images.dim(0));
  const Dims dims = {boxes.dim(0), sizes[0], sizes[1], 1};
  const Tensor image = BroadcastInDim(call[2], dims, {0});
  const Tensor y = BroadcastInDim(PositionsInBoxes(boxes, 0, images.dim(1), sizes[0]), dims, {0, 1});
  const Tensor x = BroadcastInDim(PositionsInBoxes(boxes, 1, images.dim(2), sizes[1]), dims, {0, 2});
  const auto pixel = [&](OpKind y_rounding, OpKind x_rounding) {
    return GatherNd(images,
                    Concatenate({image, Convert(Apply(y_rounding, y), kI32), Convert(Apply(x_rounding, x), kI32)}, 3));
  };
  const auto between = [](Tensor low, Tensor high, Tensor at) { return low + (high - low) * (at - Apply(kFloor, at)); };
  const auto row = [&](OpKind rounding) { return between(pixel(rounding, kFloor), pixel(rounding, kCeil), x); };
  const bool is_nearest = call.node.String("method", "bilinear") == "nearest";
  const Tensor values = is_nearest ? pixel(kRoundNearestAfz, kRoundNearestAfz) : between(row(kFloor), row(kCeil), y);
  const Tensor is_inside = (y >= 0) & (y <= images.dim(1) - 1) & (x >= 0) & (x <= images.dim(2) - 1);
  return Select(is_inside, values, call.node.Float("extrapolation_value", 0));
}

// Brings positions that lie outside an axis of `size` pixels inside it, unless the outside is a constant.
Tensor Folded(Tensor at, int64_t size, std::string_view mode) {
  if (mode == "CONSTANT") return at;
  if (mode == "REFLECT") {
    const Tensor rest = at % (2 * size);
    const Tensor below = Select(rest < -size, rest + 2 * size, -rest - 1);
    at = Select(at < 0, below, Select(rest >= size, 2 * size - rest - 1, rest));
  } else if (mode == "WRAP" && size > 1) {
    const Tensor turns = Apply(kFloor, Abs(at) / (size - 1));
    at = Select(at < 0, at + size * (turns + 1), Select(at > size - 1, at - size * turns, at));
  }
  return Min(Max(at, 0), size - 1);
}

// Each transform is eight numbers, which take a new pixel's position to an old one's.
Tensor Project(const Call& call) {
  const Tensor images = Convert(RequireRank(call[0], 4), kF32);
  const Dims sizes = KnownShape(RequireDims(call[2], {2}));
  const Type grid(kF32, {images.dim(0), sizes[0], sizes[1], 1});
  const auto term = [&](int64_t index) { return BroadcastInDim(At(call[1], 1, index), grid.dims(), {0}); };
  const auto slope = [&](int64_t first) {
    return term(first) * Iota(call.emitter, grid, 2) + term(first + 1) * Iota(call.emitter, grid, 1);
  };
  const Tensor depth = slope(6) + 1;
  const std::string_view mode = call.node.String("fill_mode", "CONSTANT");
  const Tensor x = Folded((slope(0) + term(2)) / depth, images.dim(2), mode);
  const Tensor y = Folded((slope(3) + term(5)) / depth, images.dim(1), mode);
  const auto pixel = [&](Tensor row, Tensor column) {
    const Tensor is_inside = (row >= 0) & (row < images.dim(1)) & (column >= 0) & (column < images.dim(2));
    const Tensor place = Convert(Concatenate({Iota(call.emitter, grid, 0), row, column}, 3), kI32);
    return Select(is_inside, GatherNd(images, place), call[3]);
  };
  const Tensor left = Apply(kFloor, x);
  const Tensor top = Apply(kFloor, y);
  const auto row = [&](Tensor at) { return (left + 1 - x) * pixel(at, left) + (x - left) * pixel(at, left + 1); };
  const Tensor values = call.node.String("interpolation") == "NEAREST"
                            ? pixel(Apply(kRoundNearestAfz, y), Apply(kRoundNearestAfz, x))
                            : (top + 1 - y) * row(top) + (y - top) * row(top + 1);
  return Convert(Select(Equal(depth, 0), call[3], values), call[0].element());
}

Tensor Channel(Tensor x, int64_t index) { return Slice(x, Axis(-1, x.rank()), index, 1); }

Tensor RgbToHsv(Tensor x) {
  const auto [red, green, blue] = std::array{Channel(x, 0), Channel(x, 1), Channel(x, 2)};
  const Tensor value = Max(Max(red, green), blue);
  const Tensor range = value - Min(Min(red, green), blue);
  const Tensor sixths = Select(Equal(red, value), (green - blue) / range,
                               Select(Equal(green, value), (blue - red) / range + 2, (red - green) / range + 4));
  const Tensor hue = Select(range > 0, sixths / 6, 0);
  return Concatenate({Select(hue < 0, hue + 1, hue), Select(value > 0, range / value, 0), value}, x.rank() - 1);
}

Tensor HsvToRgb(Tensor x) {
  const Tensor sixths = Channel(x, 0) * 6;
  const Tensor pure = Concatenate({Abs(sixths - 3) - 1, 2 - Abs(sixths - 2), 2 - Abs(sixths - 4)}, x.rank() - 1);
  return (1 - Channel(x, 1) + Channel(x, 1) * Min(Max(pure, 0), 1)) * Channel(x, 2);
}

Tensor AdjustHue(Tensor x, Tensor shift) {
  const Tensor hsv = RgbToHsv(x);
  const Tensor hue = Channel(hsv, 0) + shift;
  return HsvToRgb(Concatenate({hue - Apply(kFloor, hue), Channel(hsv, 1), Channel(hsv, 2)}, x.rank() - 1));
}

Tensor AdjustSaturation(Tensor x, Tensor factor) {
  const Tensor hsv = RgbToHsv(x);
  const Tensor saturation = Min(Max(Channel(hsv, 1) * factor, 0), 1);
  return HsvToRgb(Concatenate({Channel(hsv, 0), saturation, Channel(hsv, 2)}, x.rank() - 1));
}

Tensor AdjustContrast(Tensor x, Tensor factor) {
  const Tensor mean = Mean(x, {Axis(-3, x.rank()), x.rank() - 2}, true);
  return (x - mean) * factor + mean;
}

// The intersection over the union, of the box at `index` and each of the boxes.
Tensor Overlaps(Tensor boxes, Tensor index) {
  const Tensor low = Min(Slice(boxes, 1, 0, 2), Slice(boxes, 1, 2, 2));
  const Tensor high = Max(Slice(boxes, 1, 0, 2), Slice(boxes, 1, 2, 2));
  const Tensor areas = Reduce(kMultiply, high - low, {1});
  const auto own = [&](Tensor x) { return DynamicSlice(x, 0, index, 1); };
  const Tensor shared = Reduce(kMultiply, Max(Min(high, own(high)) - Max(low, own(low)), 0), {1});
  return Select((areas > 0) & (own(areas) > 0), shared / (areas + own(areas) - shared), 0);
}

// Takes the best box that is left, and drops or marks down those that it overlaps, until there are enough.
Items SuppressBoxes(const Call& call) {
  const Tensor scores = Widen(RequireRank(call[1], 1));
  const Tensor boxes = Widen(RequireDims(call[0], {scores.count(), 4}));
  const bool is_padded = call.node.Bool("pad_to_max_output_size");
  const int64_t wanted = KnownShape(call[2]).at(0);
  const int64_t room = is_padded ? wanted : std::min(wanted, scores.count());
  const Tensor none = IdentityOf(kMaximum, scores);
  const Tensor threshold = call.size() > 4 ? Widen(call[4]) : none;
  const double softness = call.size() > 5 ? KnownNumber(call[5]) : 0;

  enum { kCount, kLeft, kChosen, kChosenScores };
  const auto has_more = [&](const Items& carried) {
    return Items{(AsTensor(carried[kCount]) < room) & (ReduceAll(kMaximum, AsTensor(carried[kLeft])) > threshold)};
  };
  const auto choose = [&](const Items& carried) {
    const Tensor count = AsTensor(carried[kCount]);
    const Tensor left = AsTensor(carried[kLeft]);
    const Tensor best = ArgExtreme(kMaximum, left, 0, kI32);
    const Tensor overlaps = Overlaps(boxes, best);
    const Tensor lowered = softness > 0 ? left * Exp(overlaps * overlaps * (-0.5 / softness))
                                        : Select(overlaps > Widen(call[3]), none, left);
    return Items{count + 1, DynamicUpdate(lowered, Flatten(none), {best}),
                 DynamicUpdate(AsTensor(carried[kChosen]), Flatten(best), {count}),
                 DynamicUpdate(AsTensor(carried[kChosenScores]), DynamicSlice(left, 0, best, 1), {count})};
  };
  Items state = {Integer(call.emitter, kI32, 0), Select(scores > threshold, scores, none),
                 Full(call.emitter, Type(kI32, {room}), 0), Full(call.emitter, Type(scores.element(), {room}), 0)};
  if (scores.count() > 0) state = Loop(call.translator, state, has_more, choose);

  const int64_t size = is_padded ? room : KnownInt(AsTensor(state[kCount]));
  const Tensor chosen = Slice(AsTensor(state[kChosen]), 0, 0, size);
  if (call.size() <= 5) return {chosen, state[kCount]};
  return {chosen, Convert(Slice(AsTensor(state[kChosenScores]), 0, 0, size), call[1].element()), state[kCount]};
}

// clang-format off
constexpr OpRow kOps[] = {
    {"AdjustContrastv2",          AdjustContrast},
    {"AdjustHue",                 AdjustHue},
    {"AdjustSaturation",          AdjustSaturation},
    {"CropAndResize",             CropAndResize},
    {"HSVToRGB",                  HsvToRgb},
    {"ImageProjectiveTransformV3", Project},
    {"NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4", SuppressBoxes, "selected_indices valid_outputs"},
    {"NonMaxSuppressionV5",       SuppressBoxes, "selected_indices selected_scores valid_outputs"},
    {"ResizeArea",                Resize<AreaResampling>},
    {"ResizeBicubic",             Resize<CubicResampling>},
    {"ResizeBicubicGrad",         ResizeGradient<CubicResampling>},
    {"ResizeBilinear",            Resize<LinearResampling>},
    {"ResizeBilinearGrad",        ResizeGradient<LinearResampling>},
    {"ResizeNearestNeighbor",     Resize<NearestResampling>},
    {"ResizeNearestNeighborGrad", ResizeGradient<NearestResampling>},
    {"RGBToHSV",                  RgbToHsv},
    {"ScaleAndTranslate",         ScaleAndTranslate},
};
// clang-format on

}  // namespace

OpRows ImageOps() { return kOps; }

}  // namespace berth::tensorflow
