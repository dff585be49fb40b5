// The ops that combine many elements: fold, scan, contract and argsort.
#include <algorithm>

#include "base/error.h"
#include "compile/core/builder.h"
#include "compile/core/core_ops.h"
#include "compile/core/points.h"
#include "compile/core/scalar_ops.h"

namespace berth {
namespace {

using enum OpKind;

// Folds this short are cheaper spelled out, and then leave the kernel's one reduction loop to a longer fold.
constexpr int64_t kMaxUnrolledFold = 4;

// A layout's dimensions, parted into those that a fold keeps and those that it combines.
struct FoldedLayout {
  Dims kept_dims;
  AffineIndex kept;
  Dims folded_dims;
  AffineIndex folded;
};

FoldedLayout Part(const Dims& dims, const Dims& dimensions) {
  const Dims strides = RowMajorStrides(dims);
  FoldedLayout parts;
  for (size_t i = 0; i < dims.size(); ++i) {
    const bool is_folded = std::ranges::count(dimensions, i) != 0;
    (is_folded ? parts.folded_dims : parts.kept_dims).push_back(dims[i]);
    (is_folded ? parts.folded : parts.kept).strides.push_back(strides[i]);
  }
  return parts;
}

std::string CombinerName(OpKind combiner, ElementType type) {
  // Bools are widened to be combined, and a sum of them could overflow to zero.
  return std::string(Info(type == ElementType::kBool && combiner == kAdd ? kOr : combiner).name);
}

}  // namespace

Value* Builder::Fold(OpKind combiner, Value* value, const Dims& dimensions) {
  const ElementType type = value->type.element();
  const FoldedLayout parts = Part(value->type.dims(), dimensions);
  const int64_t length = Product(parts.folded_dims);
  if (length == 0) {
    Value* identity = IsComplex(type) ? Number(type, combiner == kMultiply ? 1 : 0) : Splat(Identity(combiner, type));
    return Broadcast(identity, parts.kept_dims);
  }
  const bool is_small_constant = LiteralOf(value) != nullptr && value->type.element_count() <= kMaxFoldedElements;
  if (length <= kMaxUnrolledFold || is_small_constant) return UnrolledFold(combiner, value, dimensions);

  Value* folded = EmitOne(kFold, {Convert(value, WideType(type))}, Type(WideType(type), parts.kept_dims),
                          {{"combiner", CombinerName(combiner, type)}, {"dimensions", dimensions}});
  return Convert(folded, type);
}

Value* Builder::UnrolledFold(OpKind combiner, Value* value, const Dims& dimensions) {
  const ElementType type = value->type.element();
  const FoldedLayout parts = Part(value->type.dims(), dimensions);
  Value* total = nullptr;
  ForEachPoint(parts.folded_dims, [&](const Dims& point) {
    Value* term = View(value, parts.kept_dims, {PositionAt(parts.folded, point), parts.kept.strides});
    if (type != ElementType::kBool) term = Convert(term, WideType(type));
    total = total == nullptr ? term : Apply(combiner, {total, term});
  });
  return total == nullptr ? Fold(combiner, value, dimensions) : Convert(total, type);
}

Value* Builder::Scan(OpKind combiner, Value* value, int64_t dimension, bool reverse) {
  const ElementType type = value->type.element();
  Value* wide = Convert(value, WideType(type));
  const Attributes attributes = {
      {"combiner", CombinerName(combiner, type)}, {"dimension", dimension}, {"reverse", reverse}};
  return Convert(EmitOne(kScan, {wide}, wide->type, attributes), type);
}

Value* Builder::Contract(Value* lhs, Value* rhs, int result_rank) {
  BERTH_CHECK(lhs->type == rhs->type);
  const Dims& dims = lhs->type.dims();
  const Type type = lhs->type.WithDims(Dims(dims.begin(), dims.begin() + result_rank));
  return lhs->type.element_count() == 0 ? Zeros(type) : EmitOne(kContract, {lhs, rhs}, type);
}

Value* Builder::Argsort(Value* keys, int64_t count) {
  Dims dims = keys->type.dims();
  if (dims.back() > INT32_MAX) throw Unimplemented("cannot sort {} elements: the limit is 2^31 - 1", dims.back());
  dims.back() = count;
  return EmitOne(kArgsort, {keys}, Type(ElementType::kI32, dims));
}

}  // namespace berth
