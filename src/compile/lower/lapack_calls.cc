// The custom calls that JAX emits for linear algebra. LAPACK trusts the sizes that it is given, so every operand and
// result is checked here against the routine's signature.
#include "compile/lower/lapack_calls.h"

#include <map>
#include <ranges>

#include "base/error.h"
#include "compile/lower/custom_call.h"

namespace berth {
namespace {

using enum ElementType;

// In a signature, each word is an array: its element type, then a letter for each dimension after the batch.
//
//   T  the routine's own type     R  its real type     C  its complex type     I  i32
//   k  the lesser of m and n      p  n - 1             u and v  the counts of left and right singular vectors
//
// Any other letter is any size, but the same wherever it appears. An option with a colon lists its values.
struct Routine {
  std::string_view name;
  std::string_view complex_name;
  std::string_view operands;
  std::string_view results;
  std::string_view options;
  std::string_view complex_results;  // Where they differ.
};

// clang-format off
constexpr Routine kRoutines[] = {
    {"gees",  "gees",  "Tnn",          "Tnn Tnn Tn Tn I I", "mode:NV sort:N", "Tnn Tnn Tn I I"},
    {"geev",  "geev",  "Tnn",          "Tn Tn Cnn Cnn I",   "compute_left:NV compute_right:NV", "Tn Tnn Tnn I"},
    {"gehrd", "gehrd", "Tnn",          "Tnn Tp I",          "low high"},
    {"geqp3", "geqp3", "Tmn In",       "Tmn In Tk"},
    {"geqrf", "geqrf", "Tmn",          "Tmn Tk"},
    {"gesdd", "gesdd", "Tmn",          "Tmn Rk Tmu Tvn I",  "mode:ASN"},
    {"gesvd", "gesvd", "Tmn",          "Tmn Rk Tmu Tvn I",  "mode:ASN"},
    {"getrf", "getrf", "Tmn",          "Tmn Ik I"},
    {"gtsv",  "gtsv",  "Tn Tn Tn Tnr", "Tn Tn Tn Tnr I"},
    {"orgqr", "ungqr", "Tmn Tr",       "Tmn"},
    {"ormqr", "unmqr", "Tab Tr Tmn",   "Tmn",               "left transpose"},
    {"potrf", "potrf", "Tnn",          "Tnn I",             "uplo:LU"},
    {"syevd", "heevd", "Tnn",          "Tnn Rn I",          "mode:NV uplo:LU"},
    {"sytrd", "hetrd", "Tnn",          "Tnn Rn Rp Tp I",    "uplo:LU"},
    {"trsm",  "trsm",  "Taa Tmn",      "Tmn",               "side:LR uplo:LU trans_x:NTC diag:NU"},
};
// clang-format on
constexpr Routine kPerturbedGtsv = {.name = "perturbed_gtsv", .operands = "Tn Tn Tn Tnr", .results = "Tnr"};
constexpr Routine kPivotsToPermutation = {.name = "pivots_to_permutation", .operands = "Ia", .results = "Ib"};

std::vector<std::string_view> Words(std::string_view text) {
  std::vector<std::string_view> words;
  for (const auto word : text | std::views::split(' ')) words.emplace_back(word.begin(), word.end());
  return words;
}

// For a name such as lapack_zheevd_ffi.
const Routine* FindLapackRoutine(std::string_view target, ElementType type) {
  const char prefix = IsComplex(type) ? (type == kC64 ? 'c' : 'z') : (type == kF32 ? 's' : 'd');
  for (const Routine& routine : kRoutines) {
    const std::string_view name = IsComplex(type) ? routine.complex_name : routine.name;
    if (target == fmt::format("lapack_{}{}_ffi", prefix, name)) return &routine;
  }
  return nullptr;
}

int64_t OptionValue(const Attributes& config, std::string_view name) {
  const Attribute* option = config.Find(name);
  if (option != nullptr && option->As<bool>() != nullptr) return config.Bool(name) ? 1 : 0;
  const Literal* number = option != nullptr ? option->As<Literal>() : nullptr;
  if (number != nullptr && IsInteger(number->type().element()) && number->type().rank() == 0) {
    return number->at(0).AsInt();
  }
  return config.Int(name);
}

Attributes OptionsOf(const Routine& routine, const Attributes& config) {
  Attributes options;
  for (const std::string_view word : Words(routine.options)) {
    const std::string_view name = word.substr(0, word.find(':'));
    const std::string_view letters = word.substr(std::min(word.size(), name.size() + 1));
    const int64_t value = OptionValue(config, name);
    if (!letters.empty() && std::ranges::count(letters, value) == 0) {
      throw Unimplemented("the option '{}' must be the code of one of the letters {}, got {}", name, letters, value);
    }
    options.Set(name, value);
  }
  return options;
}

class SignatureCheck {
 public:
  SignatureCheck(ElementType type, Dims batch) : type_(type), batch_(std::move(batch)) {}

  void Check(std::string_view what, std::string_view signature, const std::vector<Type>& types) {
    const std::vector<std::string_view> words = Words(signature);
    if (words.size() != types.size())
      throw InvalidArgument("expected {} {}s, got {}", words.size(), what, types.size());
    for (size_t i = 0; i < words.size(); ++i) {
      const Type expected = Expected(words[i], types[i]);
      if (types[i] != expected) throw InvalidArgument("{} {} must be {}, got {}", what, i, expected, types[i]);
    }
  }

  // Without singular vectors, nothing is written to the results for them.
  void DeriveSizes(const Attributes& options) {
    if (sizes_.contains('n')) sizes_['p'] = std::max<int64_t>(sizes_['n'] - 1, 0);
    if (!sizes_.contains('m')) return;
    sizes_['k'] = std::min(sizes_['m'], sizes_['n']);
    const int64_t mode = options.Find("mode") != nullptr ? options.Int("mode") : 'N';
    if (mode == 'N') return;
    sizes_['u'] = sizes_[mode == 'A' ? 'm' : 'k'];
    sizes_['v'] = sizes_[mode == 'A' ? 'n' : 'k'];
  }

 private:
  // A letter that has no size yet takes it from `given`.
  Type Expected(std::string_view word, const Type& given) {
    Dims dims = batch_;
    for (const char letter : word.substr(1)) {
      const int64_t size = std::ssize(dims) < given.rank() ? given.dims()[dims.size()] : 1;
      dims.push_back(sizes_.try_emplace(letter, size).first->second);
    }
    Type expected(ElementNamed(word[0]), dims);
    const Type one(expected.element(), Dims(dims.begin() + std::ssize(batch_), dims.end()));
    if (one.element_count() > INT32_MAX || std::ranges::any_of(one.dims(), [](int64_t n) { return n > INT32_MAX; })) {
      throw Unimplemented("{} is too large for LAPACK, which counts only to 2^31 - 1", one)
          .WithAdvice("Decompose a smaller matrix.");
    }
    return expected;
  }

  ElementType ElementNamed(char letter) const {
    if (letter == 'I') return kI32;
    if (letter == 'R') return PartType(type_);
    if (letter == 'C') return PartType(type_) == kF32 ? kC64 : kC128;
    return type_;
  }

  ElementType type_;
  Dims batch_;
  std::map<char, int64_t> sizes_;
};

// A call that has been checked, on operands that are laid out as LAPACK reads them.
struct Call {
  Values operands;
  std::vector<Type> result_types;
  Attributes options;
  int64_t batch_rank;
};

Call CheckedCall(const Routine& routine, const Op& op, Values operands) {
  std::vector<Type> result_types = TakeResultTypes(op, DeclaredResults(op), operands);
  if (operands.empty()) throw InvalidArgument("expected a matrix, got no operand");
  const Type& first = operands[0]->type;
  const ElementType type = first.element();
  if (routine.operands[0] == 'T' && type != kF32 && type != kF64 && !IsComplex(type)) {
    throw Unimplemented("LAPACK has no routines for {}", type).WithAdvice("Convert the matrix to f32 first.");
  }
  const int64_t batch_rank = std::max<int64_t>(first.rank() - (std::ssize(Words(routine.operands)[0]) - 1), 0);
  Attributes options = OptionsOf(routine, ConfigOf(op));
  SignatureCheck signature(type, Picked(first.dims(), Sequence(batch_rank)));
  signature.Check("operand", routine.operands, TypesOf(operands));
  signature.DeriveSizes(options);
  const bool has_own_results = IsComplex(type) && !routine.complex_results.empty();
  signature.Check("result", has_own_results ? routine.complex_results : routine.results, result_types);
  return {std::move(operands), std::move(result_types), std::move(options), batch_rank};
}

Dims ColumnMajor(const Value* value, int64_t batch_rank) {
  Dims order = Sequence(value->type.rank());
  std::reverse(order.begin() + batch_rank, order.end());
  return order;
}

Values IntoColumnMajor(Builder& builder, Values values, int64_t batch_rank) {
  for (Value*& value : values) value = IntoLayout(builder, value, ColumnMajor(value, batch_rank));
  return values;
}

Values OutOfColumnMajor(Builder& builder, Values values, int64_t batch_rank) {
  for (Value*& value : values) value = OutOfLayout(builder, value, ColumnMajor(value, batch_rank));
  return values;
}

// The other triangle keeps what the operand had there. A matrix that is not positive definite has NaN for its factor.
Values Potrf(Builder& builder, const Call& call) {
  Value* a = OutOfColumnMajor(builder, call.operands, call.batch_rank)[0];
  const bool lower = call.options.Int("uplo") == 'L';
  const Expr factor(builder, Cholesky(builder, a, lower));
  const Dims& dims = a->type.dims();
  const Expr row = factor.Like(builder.Iota(kI32, dims, call.batch_rank));
  const Expr column = factor.Like(builder.Iota(kI32, dims, call.batch_rank + 1));
  const Expr has_failed = IsNan(factor) & Equal(row, column);
  Value* info = builder.Fold(OpKind::kOr, has_failed.Convert(kI32), Sequence(2, call.batch_rank));
  return IntoColumnMajor(builder, {Select(lower ? column <= row : row <= column, factor, a), info}, call.batch_rank);
}

Values Trsm(Builder& builder, const Call& call) {
  const Values matrices = OutOfColumnMajor(builder, call.operands, call.batch_rank);
  const int64_t transposition = call.options.Int("trans_x");
  const std::string transpose_a =
      transposition == 'N' ? "NO_TRANSPOSE" : (transposition == 'T' ? "TRANSPOSE" : "ADJOINT");
  const Attributes attributes = {{"left_side", call.options.Int("side") == 'L'},
                                 {"lower", call.options.Int("uplo") == 'L'},
                                 {"transpose_a", transpose_a},
                                 {"unit_diagonal", call.options.Int("diag") == 'U'}};
  return IntoColumnMajor(builder, {TriangularSolve(builder, matrices[0], matrices[1], attributes)}, call.batch_rank);
}

Values Run(Builder& builder, const Routine& routine, const Call& call) {
  if (routine.name == "potrf") return Potrf(builder, call);
  if (routine.name == "trsm") return Trsm(builder, call);
  Attributes attributes = call.options;
  attributes.Set("call_target_name", std::string(routine.name));
  attributes.Set("lapack_routine", std::string(routine.name));
  attributes.Set("batch_rank", call.batch_rank);
  Values results = builder.Emit(OpKind::kCustomCall, call.operands, call.result_types, std::move(attributes));
  for (Value*& result : results) {
    if (result->type.element_count() == 0) result = builder.Zeros(result->type);
  }
  return results;
}

Values RunInDeclaredLayouts(Builder& builder, const Routine& routine, const Op& op, const Values& operands) {
  Call call = CheckedCall(routine, op, operands);
  call.operands = IntoOperandLayouts(builder, op, call.operands);
  return OutOfResultLayouts(builder, op, Run(builder, routine, call));
}

// XLA's own calls are defined on matrices, not on their memory.
Values RunOnMatrices(Builder& builder, std::string_view name, const Op& op, const Values& operands) {
  const Routine& routine = *std::ranges::find(kRoutines, name, &Routine::name);
  Call call = CheckedCall(routine, op, operands);
  call.operands = IntoColumnMajor(builder, call.operands, call.batch_rank);
  return OutOfColumnMajor(builder, Run(builder, routine, call), call.batch_rank);
}

}  // namespace

std::optional<Values> LowerLapackCall(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const std::string& target = op.attributes.String("call_target_name");
  if (target == "Qr") return RunOnMatrices(builder, "geqrf", op, operands);
  if (target == "ProductOfElementaryHouseholderReflectors") return RunOnMatrices(builder, "orgqr", op, operands);

  const Routine* routine = nullptr;
  if (target == "berth_lu_pivots_to_permutation") routine = &kPivotsToPermutation;
  if (target == "tridiagonal_solve_perturbed_ffi") routine = &kPerturbedGtsv;
  if (target.starts_with("lapack_") && !operands.empty()) {
    routine = FindLapackRoutine(target, operands[0]->type.element());
  }
  if (routine == nullptr) return std::nullopt;
  return RunInDeclaredLayouts(builder, *routine, op, operands);
}

}  // namespace berth
