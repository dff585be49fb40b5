// Matrix products, decompositions and Fourier transforms.
#include <algorithm>
#include <map>

#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

Tensor Adjoint(Tensor x) { return Conjugate(TransposeMatrices(x)); }
Dims BatchOf(Tensor matrices) { return Picked(matrices.dims(), Sequence(Axis(-2, matrices.rank()))); }

Tensor MatMul(const Call& call) {
  const auto operand = [&](size_t input, std::string_view flag) {
    return call.node.Bool(flag) ? TransposeMatrices(call[input]) : RequireRank(call[input], 2);
  };
  return MatrixProduct(operand(0, "transpose_a"), operand(1, "transpose_b"));
}

Tensor BatchMatMul(const Call& call) {
  const ElementType element = call.node.Element("Tout", call[0].element());
  const auto operand = [&](size_t input, std::string_view flag) {
    return Convert(call.node.Bool(flag) ? Adjoint(call[input]) : call[input], element);
  };
  return MatrixProduct(operand(0, "adj_x"), operand(1, "adj_y"));
}

// An einsum's equation as StableHLO wants it: a letter for each dimension, and no ellipsis.
class Equation {
 public:
  Equation(std::string_view text, const Tensors& operands) : text_(text) {
    const size_t arrow = text.find("->");
    const size_t comma = text.find(',');
    if (arrow == std::string_view::npos || operands.size() != (comma < arrow ? 2 : 1)) throw Mismatch();
    inputs.emplace_back(text.substr(0, std::min(comma, arrow)));
    if (comma < arrow) inputs.emplace_back(text.substr(comma + 1, arrow - comma - 1));
    output = text.substr(arrow + 2);

    std::vector<int64_t> counts;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool has_ellipsis = inputs[i].find(kEllipsis) != std::string::npos;
      counts.push_back(operands[i].rank() - std::ssize(inputs[i]) + (has_ellipsis ? std::ssize(kEllipsis) : 0));
      if (counts.back() < 0 || (counts.back() > 0 && !has_ellipsis)) throw Mismatch();
    }
    const std::string spare = UnusedLetters(std::ranges::max(counts));
    for (size_t i = 0; i < inputs.size(); ++i) Spell(inputs[i], spare.substr(spare.size() - counts[i]));
    Spell(output, spare);
  }

  std::vector<std::string> inputs;
  std::string output;

 private:
  static constexpr std::string_view kEllipsis = "...";

  static void Spell(std::string& labels, const std::string& letters) {
    if (const size_t at = labels.find(kEllipsis); at != std::string::npos)
      labels.replace(at, kEllipsis.size(), letters);
  }

  std::string UnusedLetters(size_t count) const {
    std::string letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    std::erase_if(letters, [&](char letter) { return text_.find(letter) != std::string_view::npos; });
    if (letters.size() < count) throw Mismatch();
    return letters.substr(0, count);
  }

  Error Mismatch() const { return InvalidArgument("the equation {} does not fit its operands", text_); }

  std::string_view text_;
};

Tensor Einsum(const Call& call) {
  Tensors operands = call.Range(0, call.size());
  const Equation equation(call.node.String("equation"), operands);
  std::map<char, int64_t> sizes;
  for (size_t i = 0; i < operands.size(); ++i) {
    for (int64_t axis = 0; axis < operands[i].rank(); ++axis) {
      int64_t& size = sizes.try_emplace(equation.inputs[i][axis], 1).first->second;
      if (size == 1) size = operands[i].dim(axis);
    }
  }
  const auto dims_of = [&](const std::string& labels) {
    Dims dims;
    for (const char label : labels) dims.push_back(sizes.at(label));
    return dims;
  };
  for (size_t i = 0; i < operands.size(); ++i) operands[i] = BroadcastTo(operands[i], dims_of(equation.inputs[i]));

  // A letter that the output repeats puts the result on a diagonal.
  std::string distinct;
  for (const char label : equation.output) {
    if (distinct.find(label) == std::string::npos) distinct += label;
  }
  const std::string config =
      equation.inputs[0] + (operands.size() == 2 ? "," + equation.inputs[1] : "") + "->" + distinct;
  const Tensor product =
      call.emitter.EmitOne(operands.size() == 2 ? kEinsum : kUnaryEinsum, operands,
                           Type(operands[0].element(), dims_of(distinct)), {{"einsum_config", config}});
  if (distinct == equation.output) return product;
  Dims mapping;
  for (const char label : distinct) mapping.push_back(static_cast<int64_t>(equation.output.find(label)));
  const Type positions(kI32, dims_of(equation.output));
  Tensor result = BroadcastInDim(product, positions.dims(), mapping);
  for (int64_t axis = 0; axis < positions.rank(); ++axis) {
    const int64_t first = mapping[distinct.find(equation.output[axis])];
    result = Select(Equal(Iota(call.emitter, positions, axis), Iota(call.emitter, positions, first)), result, 0);
  }
  return result;
}

Tensor Cross(Tensor a, Tensor b) {
  const int64_t axis = Axis(-1, a.rank());
  const auto rolled = [&](Tensor x, int64_t by) {
    return Concatenate({Slice(x, axis, by, 3 - by), Slice(x, axis, 0, by)}, axis);
  };
  return rolled(a, 1) * rolled(b, 2) - rolled(a, 2) * rolled(b, 1);
}

// A result of a LAPACK routine: its type of element, and its dimensions after the batch.
struct Part {
  ElementType element;
  Dims dims;
};

// LAPACK holds each matrix by columns. Every routine here also returns a status, which is left out.
Tensors CallLapack(std::string_view routine, Tensor matrices, const std::vector<Part>& parts,
                   const Attributes& options) {
  const ElementType element = matrices.element();
  const char prefix = IsComplex(element) ? (element == kC64 ? 'c' : 'z') : (element == kF64 ? 'd' : 's');
  const Dims batch = BatchOf(matrices);
  std::vector<Type> types;
  for (const Part& part : parts) types.emplace_back(part.element, Concatenated(batch, part.dims));
  types.emplace_back(kI32, batch);
  Tensors results = matrices.emitter().Emit(
      kCustomCall, {Reshape(TransposeMatrices(matrices), matrices.dims())}, types,
      {{"call_target_name", fmt::format("lapack_{}{}_ffi", prefix, routine)}, {"backend_config", options}});
  results.pop_back();
  for (size_t i = 0; i < parts.size(); ++i) {
    const Dims& dims = parts[i].dims;
    if (dims.size() == 2) results[i] = TransposeMatrices(Reshape(results[i], Concatenated(batch, {dims[1], dims[0]})));
  }
  return results;
}

Tensor IsBelowDiagonal(Tensor matrices) {
  const Type type(kI32, {matrices.dim(-2), matrices.dim(-1)});
  return Iota(matrices.emitter(), type, 1) < Iota(matrices.emitter(), type, 0);
}

Tensor RequireSquare(Tensor x) { return RequireDims(x, Concatenated(BatchOf(x), {x.dim(-1), x.dim(-1)})); }

Tensor SolveTriangles(Tensor triangles, Tensor sides, bool is_lower, bool has_unit_diagonal, bool is_adjoint = false) {
  const Dims batch = BroadcastShape(BatchOf(triangles), BatchOf(sides));
  const auto spread = [&](Tensor x) { return BroadcastTo(x, Concatenated(batch, {x.dim(-2), x.dim(-1)})); };
  sides = spread(sides);
  return sides.emitter().EmitOne(kTriangularSolve, {spread(triangles), sides}, sides.type(),
                                 {{"left_side", true},
                                  {"lower", is_lower},
                                  {"unit_diagonal", has_unit_diagonal},
                                  {"transpose_a", std::string(is_adjoint ? "ADJOINT" : "NO_TRANSPOSE")}});
}

Tensor TriangularSolve(const Call& call) {
  return SolveTriangles(call[0], call[1], call.node.Bool("lower", true), false, call.node.Bool("adjoint"));
}

Tensor Cholesky(const Call& call) {
  const Tensor factor = call.emitter.EmitOne(kCholesky, {call[0]}, call[0].type(), {{"lower", true}});
  return Select(TransposeMatrices(IsBelowDiagonal(factor)), 0, factor);
}

// Square matrices as a lower and an upper triangle in one, after some rows were exchanged.
class Factors {
 public:
  explicit Factors(Tensor matrices)
      : parts_(CallLapack("getrf", RequireSquare(matrices),
                          {{matrices.element(), {matrices.dim(-1), matrices.dim(-1)}}, {kI32, {matrices.dim(-1)}}},
                          {})) {}

  Tensor triangles() const { return parts_[0]; }
  Tensor Diagonal() const { return GetDiagonal(triangles(), 0); }

  Tensor RowOrder() const {
    return pivots().emitter().EmitOne(kCustomCall, {pivots() - 1}, pivots().type(),
                                      {{"call_target_name", std::string("berth_lu_pivots_to_permutation")}});
  }

  // The diagonal, with an element negated for each exchange. Its product is the determinant.
  Tensor SignedDiagonal() const {
    const Tensor stays = Equal(pivots() - 1, Iota(pivots().emitter(), pivots().type(), pivots().rank() - 1));
    return Select(stays, Diagonal(), -Diagonal());
  }

  Tensor Solve(const Call& call, Tensor sides) const {
    call.Check(NotEqual(Diagonal(), 0), "a matrix is not invertible");
    const int64_t batch_rank = pivots().rank() - 1;
    const Tensor ordered = Gather(sides, RowOrder(), batch_rank, batch_rank);
    return SolveTriangles(triangles(), SolveTriangles(triangles(), ordered, true, true), false, false);
  }

 private:
  Tensor pivots() const { return parts_[1]; }

  Tensors parts_;
};

Factors FactorsOf(const Call& call) { return Factors(call.node.Bool("adjoint") ? Adjoint(call[0]) : call[0]); }

Tensor Inverse(const Call& call) {
  const Tensor is_below = IsBelowDiagonal(RequireSquare(call[0]));
  const Tensor identity = Convert(~(is_below | TransposeMatrices(is_below)), call[0].element());
  return FactorsOf(call).Solve(call, BroadcastTo(identity, call[0].dims()));
}

Items LogDeterminant(const Call& call) {
  const Tensor diagonal = Factors(call[0]).SignedDiagonal();
  const Dims last = {diagonal.rank() - 1};
  return {Reduce(kMultiply, Apply(kSign, diagonal), last), Convert(Sum(Log(Abs(diagonal)), last), diagonal.element())};
}

Items LowerUpper(const Call& call) {
  const Factors factors(call[0]);
  call.Check(NotEqual(factors.Diagonal(), 0), "a matrix is not invertible");
  return {factors.triangles(), Convert(factors.RowOrder(), call.node.Element("output_idx_type", kI32))};
}

Items Qr(const Call& call) {
  const Tensor x = call[0];
  const int64_t least = std::min(x.dim(-2), x.dim(-1));
  const int64_t columns = call.node.Bool("full_matrices") ? x.dim(-2) : least;
  const Tensors packed =
      call.emitter.Emit(kCustomCall, {x}, std::vector{x.type(), x.type().WithDims(Concatenated(BatchOf(x), {least}))},
                        {{"call_target_name", std::string("Qr")}});
  const Tensor reflectors = PadAxis(packed[0], 0, -1, 0, columns - x.dim(-1));
  const Tensor q =
      call.emitter.EmitOne(kCustomCall, {reflectors, packed[1]}, reflectors.type(),
                           {{"call_target_name", std::string("ProductOfElementaryHouseholderReflectors")}});
  return {q, Slice(Select(IsBelowDiagonal(x), 0, packed[0]), x.rank() - 2, 0, columns)};
}

Items Svd(const Call& call) {
  const Tensor x = call[0];
  const bool is_full = call.node.op == "XlaSvd" || call.node.Bool("full_matrices");
  const auto [rows, columns] = std::pair(x.dim(-2), x.dim(-1));
  const int64_t least = std::min(rows, columns);
  const Tensors parts = CallLapack("gesdd", x,
                                   {{x.element(), {rows, columns}},
                                    {PartType(x.element()), {least}},
                                    {x.element(), {rows, is_full ? rows : least}},
                                    {x.element(), {is_full ? columns : least, columns}}},
                                   {{"mode", int64_t{is_full ? 'A' : 'S'}}});
  return {Convert(parts[1], x.element()), parts[2], Adjoint(parts[3])};
}

Items SelfAdjointEigen(const Call& call) {
  const Tensor x = RequireSquare(call[0]);
  const Tensors parts =
      CallLapack(IsComplex(x.element()) ? "heevd" : "syevd", x,
                 {{x.element(), {x.dim(-1), x.dim(-1)}}, {PartType(x.element()), {x.dim(-1)}}},
                 {{"mode", int64_t{'V'}}, {"uplo", int64_t{call.node.Bool("lower", true) ? 'L' : 'U'}}});
  return {Convert(parts[1], x.element()), parts[0]};
}

// The op's name is StableHLO's for the transform, and then "2D" or "3D". A real one's input is cut to its lengths.
Tensor Fourier(const Call& call) {
  const std::string_view op = call.node.op;
  const std::string kind(op.substr(0, op.find('T') + 1));
  const int64_t rank = op == kind ? 1 : op[kind.size()] - '0';
  Tensor x = call[0];
  const Dims axes = Sequence(rank, Axis(-rank, x.rank()));
  const Dims lengths = call.size() > 1 ? KnownShape(RequireDims(call[1], {rank})) : Picked(x.dims(), axes);
  Dims spectrum = lengths;
  if (kind.ends_with("RFFT") && lengths.back() > 0) spectrum.back() = lengths.back() / 2 + 1;
  const bool is_inverse = kind.starts_with('I');
  for (int64_t i = 0; i < rank; ++i) x = Slice(x, axes[i], 0, is_inverse ? spectrum[i] : lengths[i]);

  const ElementType real = PartType(x.element());
  const Type type(kind == "IRFFT" ? real : (real == kF64 ? kC128 : kC64),
                  Concatenated(Picked(x.dims(), Sequence(axes[0])), is_inverse ? lengths : spectrum));
  return call.emitter.EmitOne(kFft, {x}, type, {{"fft_type", kind}, {"fft_length", lengths}});
}

// clang-format off
constexpr OpRow kOps[] = {
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3", BatchMatMul},
    {"Cholesky",              Cholesky},
    {"Cross",                 Cross},
    {"Einsum XlaEinsum",      Einsum},
    {"FFT FFT2D FFT3D IFFT IFFT2D IFFT3D IRFFT IRFFT2D IRFFT3D RFFT RFFT2D RFFT3D", Fourier},
    {"LogMatrixDeterminant",  LogDeterminant, "sign log_abs_determinant"},
    {"Lu",                    LowerUpper, "lu p"},
    {"MatMul",                MatMul},
    {"MatrixInverse",         Inverse},
    {"MatrixTriangularSolve", TriangularSolve},
    {"Qr",                    Qr, "q r"},
    {"SelfAdjointEigV2",      SelfAdjointEigen, "e v"},
    {"Svd XlaSvd",            Svd, "s u v"},
    {"XlaSelfAdjointEig",     SelfAdjointEigen, "w v"},
    {"MatrixDeterminant",     [](Tensor x) { return Reduce(kMultiply, Factors(x).SignedDiagonal(), {x.rank() - 2}); }},
    {"MatrixSolve",           [](const Call& call) { return FactorsOf(call).Solve(call, call[1]); }},
};
// clang-format on

}  // namespace

OpRows LinearAlgebraOps() { return kOps; }

}  // namespace berth::tensorflow
