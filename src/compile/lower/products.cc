// Matrix products and convolutions. Each is a sum of products of two views over one set of axes.
#include <bit>
#include <limits>

#include "base/error.h"
#include "base/math.h"
#include "compile/core/core_ops.h"
#include "compile/core/points.h"
#include "compile/core/scalar_ops.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

using enum OpKind;

// A depthwise convolution with at most this many taps is spelled out.
constexpr int64_t kMaxUnrolledTaps = 32;
// With so few terms in each sum, a product is bound by writing its result, which fusion can avoid.
constexpr int64_t kMinContractionDepth = 5;

constexpr int64_t kMaxDotProducts = 4;
constexpr int64_t kMinDotLength = 32;
// Each phase of a transposed convolution is a product of its own.
constexpr int64_t kMaxPhases = 16;

struct Axis {
  int64_t extent;
  int64_t lhs_stride;
  int64_t rhs_stride;
};

struct SumOfProducts {
  Value* lhs;
  Value* rhs;
  std::vector<Axis> result_axes;
  std::vector<Axis> summed_axes;
  int64_t rhs_offset = 0;
  bool sums_a_window = false;
};

// Operands are converted before they are viewed, when each element is there only once.
ElementType ProductType(const Op& op, const Values& operands) {
  ElementType type = WideType(op.type().element());
  for (const Value* operand : {operands[0], operands[1]}) {
    const ElementType element = WideType(operand->type.element());
    if (Info(element).kind == Info(type).kind && BitWidth(element) > BitWidth(type)) type = element;
  }
  return type;
}

// A matrix with long rows times a few vectors is quickest as that many dot products for each row.
bool IsFewDotProducts(const SumOfProducts& sum, int64_t rows, int64_t columns) {
  if (std::min(rows, columns) > kMaxDotProducts || sum.summed_axes.empty()) return false;
  const Axis& inner = sum.summed_axes.back();
  const Strided matrix = AsStrided(rows > columns ? sum.lhs : sum.rhs);
  const Dims& dims = (rows > columns ? sum.lhs : sum.rhs)->type.dims();
  const AffineIndex along{0, {rows > columns ? inner.lhs_stride : inner.rhs_stride}};
  if (inner.extent < kMinDotLength) return false;
  const std::optional<AffineIndex> in_memory = Compose(along, Dims{inner.extent}, dims, matrix.layout).index;
  return in_memory && in_memory->strides[0] == 1;
}

// Products of narrow integers are summed exactly in f32, whose kernel is the quickest, if no sum can outgrow its
// digits.
bool IsExactInFloats(const Value* lhs, const Value* rhs, int64_t depth) {
  int bits = std::bit_width(static_cast<uint64_t>(depth - 1));
  for (const Value* operand : {lhs, rhs}) {
    const Op* widening = ProducedBy(operand, kConvert);
    if (widening == nullptr || !IsInteger(operand->type.element())) return false;
    const ElementType type = widening->operands[0]->type.element();
    bits += BitWidth(type) - (IsSigned(type) ? 1 : 0);
  }
  return bits <= std::numeric_limits<float>::digits;
}

Value* Emit(Lowering& lowering, const SumOfProducts& sum, const Dims& result_dims, ElementType result_type) {
  Builder& builder = lowering.builder();
  Dims dims;
  AffineIndex lhs_layout;
  AffineIndex rhs_layout{.offset = sum.rhs_offset};
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  const auto add = [&](const Axis& axis) {
    dims.push_back(axis.extent);
    lhs_layout.strides.push_back(axis.lhs_stride);
    rhs_layout.strides.push_back(axis.rhs_stride);
  };
  for (const Axis& axis : sum.result_axes) {
    add(axis);
    if (axis.rhs_stride == 0) rows *= axis.extent;
    if (axis.lhs_stride == 0) columns *= axis.extent;
  }
  for (const Axis& axis : sum.summed_axes) {
    add(axis);
    depth *= axis.extent;
  }
  const Target& target = lowering.target();
  const int result_rank = static_cast<int>(sum.result_axes.size());
  const Dims summed = Sequence(std::ssize(sum.summed_axes), result_rank);
  const bool is_matrix_product = rows > 1 && columns > 1 && depth >= kMinContractionDepth &&
                                 rows * columns * depth >= target.min_contraction_size &&
                                 !IsFewDotProducts(sum, rows, columns);
  const bool uses_floats = is_matrix_product && IsExactInFloats(sum.lhs, sum.rhs, depth);
  const ElementType type = uses_floats ? ElementType::kF32 : sum.lhs->type.element();
  const bool has_kernel = std::ranges::count(target.contraction_types, PartType(type)) != 0;
  Value* lhs = builder.View(builder.Convert(sum.lhs, type), dims, lhs_layout);
  Value* rhs = builder.View(builder.Convert(sum.rhs, type), dims, rhs_layout);
  Value* total = nullptr;
  if (has_kernel && is_matrix_product) {
    total = builder.Contract(lhs, rhs, result_rank);
  } else if (sum.sums_a_window && depth <= kMaxUnrolledTaps) {
    total = builder.UnrolledFold(kAdd, builder.Apply(kMultiply, {lhs, rhs}), summed);
  } else {
    total = builder.Fold(kAdd, builder.Apply(kMultiply, {lhs, rhs}), summed);
  }
  // From a float, a sum would saturate where an integer one wraps.
  if (uses_floats) total = builder.Convert(total, ElementType::kI32);
  return builder.Convert(builder.Reshape(total, result_dims), result_type);
}

struct DotDimensions {
  Dims lhs_batch;
  Dims rhs_batch;
  Dims lhs_summed;
  Dims rhs_summed;
};

Value* Dot(Lowering& lowering, const Op& op, const Values& operands, const DotDimensions& dimensions) {
  const ElementType type = ProductType(op, operands);
  SumOfProducts sum{lowering.builder().Convert(operands[0], type), lowering.builder().Convert(operands[1], type)};
  const Type& lhs = sum.lhs->type;
  const Type& rhs = sum.rhs->type;
  const Dims lhs_strides = RowMajorStrides(lhs.dims());
  const Dims rhs_strides = RowMajorStrides(rhs.dims());
  const auto add_shared = [&](std::vector<Axis>& axes, const Dims& lhs_dims, const Dims& rhs_dims) {
    if (Picked(lhs.dims(), lhs_dims) != Picked(rhs.dims(), rhs_dims)) {
      throw InvalidArgument("dimensions {} of {} must match dimensions {} of {}", ToString(lhs_dims), lhs,
                            ToString(rhs_dims), rhs);
    }
    for (size_t i = 0; i < lhs_dims.size(); ++i) {
      axes.push_back({lhs.dim(lhs_dims[i]), lhs_strides[lhs_dims[i]], rhs_strides[rhs_dims[i]]});
    }
  };
  add_shared(sum.result_axes, dimensions.lhs_batch, dimensions.rhs_batch);
  add_shared(sum.summed_axes, dimensions.lhs_summed, dimensions.rhs_summed);
  for (const int64_t dim : OtherDimensions(lhs.rank(), Concatenated(dimensions.lhs_batch, dimensions.lhs_summed))) {
    sum.result_axes.push_back({lhs.dim(dim), lhs_strides[dim], 0});
  }
  for (const int64_t dim : OtherDimensions(rhs.rank(), Concatenated(dimensions.rhs_batch, dimensions.rhs_summed))) {
    sum.result_axes.push_back({rhs.dim(dim), 0, rhs_strides[dim]});
  }
  Dims dims;
  for (const Axis& axis : sum.result_axes) dims.push_back(axis.extent);
  return Emit(lowering, sum, dims, op.type().element());
}

// What a convolution does along one spatial dimension.
struct Window {
  int64_t low;
  int64_t high;
  int64_t input_dilation;
  int64_t step;
  int64_t dilation;
  // The kernel's taps, in the order that they meet the input, as positions in the kernel.
  int64_t taps;
  int64_t first_tap;
  int64_t tap_stride;
};

// A dimension of an operand, as its size and its stride.
std::pair<int64_t, int64_t> Dimension(const Value* value, int64_t dim) {
  return {value->type.dim(dim), RowMajorStrides(value->type.dims())[dim]};
}

std::vector<Window> WindowsOf(const Attributes& attributes, const Value* kernel, const Dims& edges) {
  const Dims& spatial = attributes.Ints("kernel_spatial_dimensions");
  if (edges.size() != 2 * spatial.size()) throw InvalidArgument("the padding {} has the wrong size", ToString(edges));
  std::vector<Window> windows;
  for (size_t i = 0; i < spatial.size(); ++i) {
    const auto [taps, stride] = Dimension(kernel, spatial[i]);
    const bool is_reversed = attributes.Ints("window_reversal")[i] != 0;
    windows.push_back({.low = edges[2 * i],
                       .high = edges[2 * i + 1],
                       .input_dilation = attributes.Ints("lhs_dilation")[i],
                       .step = attributes.Ints("window_strides")[i],
                       .dilation = attributes.Ints("rhs_dilation")[i],
                       .taps = taps,
                       .first_tap = is_reversed ? (taps - 1) * stride : 0,
                       .tap_stride = is_reversed ? -stride : stride});
  }
  return windows;
}

Value* Convolve(Lowering& lowering, const Op& op, Value* input, Value* kernel, const std::vector<Window>& windows) {
  Builder& builder = lowering.builder();
  const Attributes& attributes = op.attributes;
  const Dims& spatial = attributes.Ints("input_spatial_dimensions");
  const Dims none(input->type.rank(), 0);
  Padding padding{none, none, none};
  for (size_t i = 0; i < spatial.size(); ++i) {
    padding.low[spatial[i]] = windows[i].low;
    padding.high[spatial[i]] = windows[i].high;
    padding.interior[spatial[i]] = windows[i].input_dilation - 1;
  }
  SumOfProducts sum{Pad(builder, input, builder.Number(input->type.element(), 0), padding), kernel};
  sum.sums_a_window = true;

  const auto [batch, batch_stride] = Dimension(sum.lhs, attributes.Int("input_batch_dimension"));
  const auto [features, feature_stride] = Dimension(sum.lhs, attributes.Int("input_feature_dimension"));
  const auto [inputs, input_stride] = Dimension(sum.rhs, attributes.Int("kernel_input_feature_dimension"));
  const auto [outputs, output_stride] = Dimension(sum.rhs, attributes.Int("kernel_output_feature_dimension"));
  const int64_t feature_groups = attributes.Int("feature_group_count");
  const int64_t batch_groups = attributes.Int("batch_group_count");
  const int64_t groups = feature_groups * batch_groups;
  if (features != inputs * feature_groups || batch % batch_groups != 0 || outputs % groups != 0) {
    throw InvalidArgument("{} and the kernel {} do not divide into {} groups", input->type, sum.rhs->type, groups);
  }

  // Each group of output features reads its own share of the input's features, or of its batch.
  const int64_t group_stride = batch_groups > 1 ? batch / batch_groups * batch_stride : inputs * feature_stride;
  std::vector<std::vector<Axis>> axes_by_dimension(op.type().rank());
  axes_by_dimension[attributes.Int("output_batch_dimension")] = {{batch / batch_groups, batch_stride, 0}};
  axes_by_dimension[attributes.Int("output_feature_dimension")] = {
      {groups, group_stride, outputs / groups * output_stride}, {outputs / groups, 0, output_stride}};
  sum.summed_axes.push_back({inputs, feature_stride, input_stride});

  for (size_t i = 0; i < spatial.size(); ++i) {
    const auto [size, stride] = Dimension(sum.lhs, spatial[i]);
    const Window& window = windows[i];
    axes_by_dimension[attributes.Ints("output_spatial_dimensions")[i]] = {
        {WindowCount(size, window.taps, window.step, window.dilation), window.step * stride, 0}};
    sum.summed_axes.push_back({window.taps, window.dilation * stride, window.tap_stride});
    sum.rhs_offset += window.first_tap;
  }

  Dims dims;
  for (const std::vector<Axis>& axes : axes_by_dimension) {
    dims.push_back(1);
    for (const Axis& axis : axes) {
      dims.back() *= axis.extent;
      sum.result_axes.push_back(axis);
    }
  }
  std::ranges::stable_sort(sum.summed_axes, std::greater<>(), &Axis::lhs_stride);
  return Emit(lowering, sum, dims, op.type().element());
}

// Of the results of a dilated input, those at `phase`, `phase` + d, `phase` + 2d... all meet its elements with the same
// taps, and its zeros with the others. This is the window that computes them from the input as it is.
Window PhaseWindow(const Window& whole, int64_t phase, int64_t size, int64_t result_size) {
  const int64_t dilation = whole.input_dilation;
  const int64_t skipped = ((whole.low - phase) % dilation + dilation) % dilation;
  Window window{.low = (whole.low - phase - skipped) / dilation, .input_dilation = 1, .step = 1, .dilation = 1};
  window.taps = CeilDiv(std::max<int64_t>(whole.taps - skipped, 0), dilation);
  window.first_tap = whole.first_tap + skipped * whole.tap_stride;
  window.tap_stride = dilation * whole.tap_stride;
  window.high = CeilDiv(std::max<int64_t>(result_size - phase, 0), dilation) + window.taps - 1 - size - window.low;
  return window;
}

// A transposed convolution, or the gradient of a strided one, without multiplying by the zeros in its dilated input.
Value* ConvolveInPhases(Lowering& lowering, const Op& op, Value* input, Value* kernel,
                        const std::vector<Window>& windows) {
  Builder& builder = lowering.builder();
  const Dims sizes = Picked(input->type.dims(), op.attributes.Ints("input_spatial_dimensions"));
  const Dims& result_spatial = op.attributes.Ints("output_spatial_dimensions");
  const Dims& dims = op.type().dims();
  Value* result = builder.Zeros(Type(op.type().element(), dims));
  ForEachPoint(op.attributes.Ints("lhs_dilation"), [&](const Dims& phase) {
    std::vector<Window> phase_windows;
    AffineIndex layout = AffineIndex::Dense(dims);
    for (size_t i = 0; i < windows.size(); ++i) {
      const int64_t dim = result_spatial[i];
      phase_windows.push_back(PhaseWindow(windows[i], phase[i], sizes[i], dims[dim]));
      if (phase_windows[i].taps == 0 || phase[i] >= dims[dim]) return;
      layout.offset += phase[i] * layout.strides[dim];
      layout.strides[dim] *= windows[i].input_dilation;
    }
    Value* part = Convolve(lowering, op, input, kernel, phase_windows);
    result =
        builder.Put(result, builder.Zeros(part->type.WithElement(ElementType::kI32)), part, layout, std::nullopt, {});
  });
  return result;
}

}  // namespace

Values LowerDot(Lowering& lowering, const Op& op, const Values& operands) {
  return {Dot(lowering, op, operands, {.lhs_summed = {operands[0]->type.rank() - 1}, .rhs_summed = {0}})};
}

Values LowerDotGeneral(Lowering& lowering, const Op& op, const Values& operands) {
  const Attributes& attributes = op.attributes;
  return {Dot(lowering, op, operands,
              {attributes.Ints("lhs_batching_dimensions"), attributes.Ints("rhs_batching_dimensions"),
               attributes.Ints("lhs_contracting_dimensions"), attributes.Ints("rhs_contracting_dimensions")})};
}

Values LowerConvolution(Lowering& lowering, const Op& op, const Values& operands) {
  const ElementType type = ProductType(op, operands);
  Value* input = lowering.builder().Convert(operands[0], type);
  Value* kernel = lowering.builder().Convert(operands[1], type);
  const Dims edges = op.kind == kConvolution ? op.attributes.Ints("padding") : KnownInts(operands[2]);
  const std::vector<Window> windows = WindowsOf(op.attributes, kernel, edges);

  const auto is_plain = [](const Window& window) { return window.step == 1 && window.dilation == 1; };
  const int64_t phases = Product(op.attributes.Ints("lhs_dilation"));
  const bool has_phases = phases > 1 && phases <= kMaxPhases && std::ranges::all_of(windows, is_plain) &&
                          op.kind == kConvolution && op.type().is_static() && input->type.element_count() > 0;
  return {has_phases ? ConvolveInPhases(lowering, op, input, kernel, windows)
                     : Convolve(lowering, op, input, kernel, windows)};
}

}  // namespace berth
