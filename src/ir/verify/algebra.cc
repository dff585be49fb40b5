// The rules for products, convolutions, linear algebra and Fourier transforms.
//
// The operands and the result of a product may all differ in their element types, as they do in what JAX emits.
#include <algorithm>
#include <array>

#include "ir/verify/checks.h"

namespace berth::verify {
namespace {

// The sizes that the two operands have in common along `lhs_name` and `rhs_name`.
Dims PairedSizes(const Op& op, std::string_view what, std::string_view lhs_name, std::string_view rhs_name) {
  Dims sizes = SizesAt(Operand(op, 0).dims(), DimensionsAttribute(op, lhs_name, Operand(op, 0).rank()));
  const Dims others = SizesAt(Operand(op, 1).dims(), DimensionsAttribute(op, rhs_name, Operand(op, 1).rank()));
  RequireCount(rhs_name, others.size(), sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = CommonSize(what, sizes[i], others[i]);
  return sizes;
}

Dims FreeSizes(const Op& op, const Type& operand, std::string_view batching, std::string_view contracting) {
  const Dims paired = Concatenated(op.attributes.Ints(batching), op.attributes.Ints(contracting));
  RequireDimensions("an operand's batching and contracting dimensions", paired, operand.rank());
  return SizesExcept(operand.dims(), paired);
}

void DotGeneral(const Op& op) {
  PairedSizes(op, "the contracting sizes", "lhs_contracting_dimensions", "rhs_contracting_dimensions");
  const Dims batch = PairedSizes(op, "the batch sizes", "lhs_batching_dimensions", "rhs_batching_dimensions");
  const Dims rows = FreeSizes(op, Operand(op, 0), "lhs_batching_dimensions", "lhs_contracting_dimensions");
  const Dims columns = FreeSizes(op, Operand(op, 1), "rhs_batching_dimensions", "rhs_contracting_dimensions");
  RequireShape("the result", op.type(), Concatenated(batch, Concatenated(rows, columns)));
}

void Dot(const Op& op) {
  for (const Value* operand : op.operands) {
    const int rank = operand->type.rank();
    if (rank != 1 && rank != 2) throw InvalidArgument("each operand must have rank 1 or 2, got {}", operand->type);
  }
  const Dims& lhs = Operand(op, 0).dims();
  const Dims& rhs = Operand(op, 1).dims();
  CommonSize("the contracting sizes", lhs.back(), rhs.front());
  RequireShape("the result", op.type(), Concatenated(SizesExcept(lhs, {std::ssize(lhs) - 1}), SizesExcept(rhs, {0})));
}

// "ab,bc->ac": a letter for each dimension of each operand and of the result.
void Einsum(const Op& op) {
  const std::string& config = op.attributes.String("einsum_config");
  const auto malformed = [&] {
    return InvalidArgument("einsum_config must have a letter for each dimension, as in 'ab,bc->ac', got '{}'", config);
  };
  std::array<std::optional<int64_t>, 'z' + 1> sizes;
  std::string_view rest = config;
  const auto take_labels = [&](const Type& type, std::string_view separator, bool is_result) {
    for (const int64_t size : type.dims()) {
      const char label = rest.empty() ? '\0' : rest[0];
      if ((label < 'a' || label > 'z') && (label < 'A' || label > 'Z')) throw malformed();
      if (is_result && !sizes[label]) throw malformed();
      sizes[label] = CommonSize("the sizes that share a letter", sizes[label].value_or(kUnknownDim), size);
      rest.remove_prefix(1);
    }
    if (!rest.starts_with(separator)) throw malformed();
    rest.remove_prefix(separator.size());
  };
  for (size_t i = 0; i < op.operands.size(); ++i) {
    take_labels(Operand(op, i), i + 1 < op.operands.size() ? "," : "->", /*is_result=*/false);
  }
  take_labels(op.type(), "", /*is_result=*/true);
  if (!rest.empty()) throw malformed();
}

// One tensor's dimension numbers: the two that are named, then the spatial ones.
Dims ConvolutionLayout(const Op& op, std::string_view what, const std::array<std::string_view, 3>& names, int rank) {
  Dims layout = Concatenated({op.attributes.Int(names[0]), op.attributes.Int(names[1])}, op.attributes.Ints(names[2]));
  RequireCount(what, layout.size(), rank);
  RequireDimensions(what, layout, rank);
  return layout;
}

void CheckGroups(const Op& op, const Dims& input, const Dims& kernel) {
  const int64_t feature_groups = SizeAttribute(op, "feature_group_count", 1);
  const int64_t batch_groups = SizeAttribute(op, "batch_group_count", 1);
  if (feature_groups > 1 && batch_groups > 1) {
    throw InvalidArgument("feature_group_count or batch_group_count must be 1, got {} and {}", feature_groups,
                          batch_groups);
  }
  RequireMultiple("the input's batch size", input[0], batch_groups);
  RequireMultiple("the number of input features", input[1], feature_groups);
  RequireMultiple("the number of output features", kernel[1], feature_groups * batch_groups);
  CommonSize("the input's features per group and the kernel's input features",
             input[1] == kUnknownDim ? kUnknownDim : input[1] / feature_groups, kernel[0]);
}

void Convolution(const Op& op) {
  const int rank = Operand(op, 0).rank();
  RequireRank("the kernel", Operand(op, 1), rank);
  RequireRank("the result", op.type(), rank);
  const Dims input_layout =
      ConvolutionLayout(op, "the input's dimension numbers",
                        {"input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"}, rank);
  const Dims kernel_layout = ConvolutionLayout(
      op, "the kernel's dimension numbers",
      {"kernel_input_feature_dimension", "kernel_output_feature_dimension", "kernel_spatial_dimensions"}, rank);
  const Dims output_layout =
      ConvolutionLayout(op, "the output's dimension numbers",
                        {"output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"}, rank);
  const Dims input = SizesAt(Operand(op, 0).dims(), input_layout);
  const Dims kernel = SizesAt(Operand(op, 1).dims(), kernel_layout);
  CheckGroups(op, input, kernel);

  const size_t spatial_rank = rank - 2;
  const Dims& strides = SizesAttribute(op, "window_strides", spatial_rank, 1);
  const Dims& input_dilations = SizesAttribute(op, "lhs_dilation", spatial_rank, 1);
  const Dims& dilations = SizesAttribute(op, "rhs_dilation", spatial_rank, 1);
  SizesAttribute(op, "window_reversal", spatial_rank, 0);

  Dims shape(rank, kUnknownDim);
  if (input[0] != kUnknownDim) shape[output_layout[0]] = input[0] / op.attributes.Int("batch_group_count");
  shape[output_layout[1]] = kernel[1];
  if (op.kind == OpKind::kDynamicConv) {
    RequireKind("the padding", Operand(op, 2), kIntegers);
    RequireShape("the padding", Operand(op, 2), {rank - 2, 2});
  } else {
    const Dims& padding = SizesAttribute(op, "padding", 2 * spatial_rank);
    for (size_t i = 0; i < spatial_rank; ++i) {
      const Window window = {kernel[i + 2], strides[i], input_dilations[i], dilations[i],
                             padding[2 * i] + padding[2 * i + 1]};
      shape[output_layout[i + 2]] = WindowCount(input[i + 2], window);
    }
  }
  RequireShape("the result", op.type(), shape);
}

// Returns the size of the matrices.
int64_t RequireSquareMatrices(const Type& type) {
  RequireKind("the matrix", type, kInexact);
  RequireAtLeast("the matrix's rank", type.rank(), 2);
  return CommonSize("the matrix's last two sizes", type.dim(type.rank() - 2), type.dim(type.rank() - 1));
}

void Cholesky(const Op& op) {
  RequireSquareMatrices(Operand(op, 0));
  RequireShapeAndElementOf("the result", op.type(), Operand(op, 0).dims(), Operand(op, 0));
}

void TriangularSolve(const Op& op) {
  EnumAttribute(op, "transpose_a", {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"});
  const Type& matrix = Operand(op, 0);
  const int64_t size = RequireSquareMatrices(matrix);
  const bool is_left = op.attributes.Bool("left_side");
  Dims shape = matrix.dims();
  shape[matrix.rank() - 2] = is_left ? size : kUnknownDim;
  shape[matrix.rank() - 1] = is_left ? kUnknownDim : size;
  RequireShapeAndElementOf("the right-hand side", Operand(op, 1), shape, matrix);
  RequireShapeAndElementOf("the result", op.type(), Operand(op, 1).dims(), matrix);
}

void Fft(const Op& op) {
  const std::string& type = EnumAttribute(op, "fft_type", {"FFT", "IFFT", "RFFT", "IRFFT"});
  const Type& operand = Operand(op, 0);
  const int64_t axes = std::ssize(op.attributes.Ints("fft_length"));
  RequireAtLeast("the number of lengths", axes, 1);
  RequireAtMost("the number of lengths", axes, std::min(operand.rank(), 3));
  const Dims& lengths = SizesAttribute(op, "fft_length", axes, 0);

  const bool is_inverse = type.starts_with('I');
  const bool is_real = type.ends_with("RFFT");
  const Type& signal = is_inverse ? op.type() : operand;
  const Type& spectrum = is_inverse ? operand : op.type();
  RequireKind("the spectrum", spectrum, kComplexes);
  RequireElement("the signal", signal, is_real ? PartType(spectrum.element()) : spectrum.element());
  Dims shape = Concatenated(Dims(operand.dims().begin(), operand.dims().end() - axes), lengths);
  RequireShape("the signal", signal, shape);
  if (is_real && shape.back() != 0) shape.back() = shape.back() / 2 + 1;
  RequireShape("the spectrum", spectrum, shape);
}

using enum OpKind;
constexpr Rule kRules[] = {
    {kCholesky, Cholesky},       {kConvolution, Convolution}, {kDot, Dot}, {kDotGeneral, DotGeneral},
    {kDynamicConv, Convolution}, {kEinsum, Einsum},           {kFft, Fft}, {kTriangularSolve, TriangularSolve},
    {kUnaryEinsum, Einsum},
};

}  // namespace

std::span<const Rule> AlgebraRules() { return kRules; }

}  // namespace berth::verify
