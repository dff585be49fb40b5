#include "compile/rewrite/products.h"

#include <cstdlib>
#include <numeric>

#include "compile/core/core_ops.h"

namespace berth {
namespace {

using enum OpKind;

constexpr int64_t kMinRowLength = 16;
// Up to this length, adding the lanes at the end of a dot product is a large part of it.
constexpr int64_t kMaxShortDot = 128;
// A product is transposed if that makes what has to be transposed this many times smaller.
constexpr int64_t kTranspositionRatio = 4;

// The contraction that `value` is, if it adds to nothing.
const Op* PlainProduct(const Value* value) {
  const Op* product = ProducedBy(value, kContract);
  return product != nullptr && product->operands.size() == 2 ? product : nullptr;
}

// Vectors run along the result's last dimension, which must therefore be long and belong to one operand.
bool HasContiguousRows(Value* lhs, Value* rhs, const Dims& dims) {
  const size_t last = dims.size() - 1;
  return dims[last] >= kMinRowLength &&
         (AsStrided(lhs).layout.strides[last] == 0) != (AsStrided(rhs).layout.strides[last] == 0);
}

// The same values as `factor`, from a copy in which `contiguous` is the last dimension.
Value* Relaid(Builder& builder, Value* factor, int contiguous) {
  const Dims& dims = factor->type.dims();
  const Strided source = AsStrided(factor);
  Dims order;
  for (int dim = 0; dim < std::ssize(dims); ++dim) {
    if (source.layout.strides[dim] != 0 && dim != contiguous) order.push_back(dim);
  }
  order.push_back(contiguous);

  Dims copy_dims;
  AffineIndex gathered{.offset = source.layout.offset};
  for (const int64_t dim : order) {
    copy_dims.push_back(dims[dim]);
    gathered.strides.push_back(source.layout.strides[dim]);
  }
  // The windows of a convolution overlap, and a copy of them would be several times the size.
  if (Product(copy_dims) > source.base->type.element_count()) return factor;
  const Dims copy_strides = RowMajorStrides(copy_dims);
  AffineIndex layout{0, Dims(dims.size(), 0)};
  for (size_t i = 0; i < order.size(); ++i) layout.strides[order[i]] = copy_strides[i];
  return builder.View(builder.Materialize(builder.View(source.base, copy_dims, gathered)), dims, layout);
}

}  // namespace

Value* WriteProductTransposed(Builder& builder, const UseCounts& uses, const Op& op, const Values& operands) {
  if (op.kind != kView || uses[op.operands[0]] != 1) return nullptr;
  const Op* product = PlainProduct(operands[0]);
  if (product == nullptr || IsReshape(op)) return nullptr;
  const AffineIndex layout = LayoutOf(op);
  const Dims& dims = op.type().dims();
  if (Product(dims) != product->type().element_count() || !layout.IsPermutation(dims, Product(dims))) return nullptr;

  const Dims& domain = product->operands[0]->type.dims();
  const Dims summed(domain.begin() + product->type().rank(), domain.end());
  Dims new_domain = dims;
  new_domain.insert(new_domain.end(), summed.begin(), summed.end());
  AffineIndex permuted = AffineIndex::Dense(new_domain);
  permuted.offset = layout.offset * Product(summed);
  for (size_t i = 0; i < dims.size(); ++i) permuted.strides[i] = layout.strides[i] * Product(summed);

  Value* lhs = builder.View(product->operands[0], new_domain, permuted);
  Value* rhs = builder.View(product->operands[1], new_domain, permuted);
  if (!HasContiguousRows(lhs, rhs, dims)) return nullptr;
  builder.set_location(product->location);
  return builder.Contract(lhs, rhs, static_cast<int>(dims.size()));
}

Value* AccumulateProduct(Builder& builder, const UseCounts& uses, const Op& op, const Values& operands) {
  if (op.kind != kAdd || uses[op.operands[0]] != 1 || uses[op.operands[1]] != 1) return nullptr;
  for (const int side : {1, 0}) {
    const Op* product = PlainProduct(operands[side]);
    Value* total = operands[1 - side];
    const bool is_free = total->producer == nullptr || total->producer->kind == kContract;
    if (product == nullptr || !is_free || builder.IsFromOutsideLoop(total) ||
        builder.IsFromOutsideLoop(operands[side])) {
      continue;
    }
    // A parameter is not the program's to overwrite.
    if (total->producer == nullptr && !builder.is_in_loop()) continue;
    builder.set_location(product->location);
    return builder.Emit(kContract, {product->operands[0], product->operands[1], total}, {&total->type, 1})[0];
  }
  return nullptr;
}

Value* TransposeWeightsOnce(Builder& builder, const UseCounts& /*uses*/, const Op& op, const Values& operands) {
  if (op.kind != kContract || !builder.is_in_loop()) return nullptr;
  const Dims& dims = op.type().dims();
  int last = op.type().rank() - 1;
  while (last > 0 && dims[last] == 1) --last;
  Values factors = operands;
  for (Value*& factor : factors) {
    if (builder.IsFromOutsideLoop(factor) && std::abs(AsStrided(factor).layout.strides[last]) > 1) {
      factor = Relaid(builder, factor, last);
    }
  }
  return builder.Rebuild(op, factors)[0];
}

Value* TransposeMatrixOnce(Builder& builder, const UseCounts& uses, const Op& op, const Values& operands) {
  if (op.kind != kFold || !builder.is_in_loop() || op.type().rank() != 1 || uses[op.operands[0]] != 1) return nullptr;
  const Op* product = ProducedBy(operands[0], kMultiply);
  if (product == nullptr || product->type().rank() != 2 || builder.IsFromOutsideLoop(operands[0])) return nullptr;
  const auto summed = static_cast<int>(op.attributes.Ints("dimensions")[0]);
  const int kept = 1 - summed;
  const int64_t length = product->type().dim(summed);
  const int64_t count = product->type().dim(kept);
  int contiguous = -1;
  if (length <= kMaxShortDot && count >= 2 * kMinRowLength) contiguous = kept;
  if (length > kMaxShortDot && count < 2 * kMinRowLength) contiguous = summed;

  Values factors = product->operands;
  for (Value*& factor : factors) {
    const Dims strides = AsStrided(factor).layout.strides;
    const bool is_matrix = strides[0] != 0 && strides[1] != 0 && builder.IsFromOutsideLoop(factor);
    if (is_matrix && contiguous >= 0 && strides[contiguous] != 1) factor = Relaid(builder, factor, contiguous);
  }
  return builder.Rebuild(op, builder.Rebuild(*product, factors))[0];
}

Value* PackSmallerFactor(Builder& builder, const UseCounts& /*uses*/, const Op& op, const Values& operands) {
  if (op.kind != kContract || operands.size() != 2 || op.type().rank() < 2) return nullptr;
  const Dims& domain = operands[0]->type.dims();
  const int last = op.type().rank() - 1;
  const Dims rows_strides = AsStrided(operands[0]).layout.strides;
  const Dims weights_strides = AsStrided(operands[1]).layout.strides;
  const auto is_zero = [](int64_t stride) { return stride == 0; };
  const bool has_transposed_weights = rows_strides[last] == 0 && weights_strides.back() == 1 &&
                                      std::ranges::all_of(std::span(weights_strides).first(last), is_zero);
  if (!has_transposed_weights || std::ssize(domain) != last + 2) return nullptr;
  const int64_t rows = op.type().element_count() / domain[last];
  const int64_t depth = domain.back();
  const bool fills_vectors = rows % 8 == 0 || rows >= 4 * kMinRowLength;
  const bool saves_work = kTranspositionRatio * rows * (depth + domain[last]) <= depth * domain[last];
  if (!fills_vectors || !saves_work) return nullptr;

  Dims order(domain.size());
  std::iota(order.begin(), order.end(), 0);
  Dims back(order.begin(), order.end() - 1);
  std::rotate(order.begin(), order.begin() + last, order.begin() + last + 1);
  std::rotate(back.begin(), back.begin() + 1, back.end());
  Value* transposed =
      builder.Contract(builder.Transpose(operands[1], order), builder.Transpose(operands[0], order), last + 1);
  return builder.Transpose(transposed, back);
}

}  // namespace berth
