#include "compile/rewrite/seams.h"

#include <algorithm>

#include "base/math.h"
#include "compile/core/core_ops.h"
#include "compile/core/points.h"

namespace berth {
namespace {

// Each part is a kernel of its own, which only an array of some size pays for.
constexpr int64_t kMinElements = 1 << 14;
constexpr int64_t kMaxParts = 27;
constexpr int64_t kMinRowLength = 16;

}  // namespace

// A piece that is computed only for this assemble is written straight into it, so there is no copy to save, unless the
// assemble has a single reader, which can then compute the piece itself.
bool SeamCutter::IsWorthSkipping(const Op& assemble) const {
  if (assemble.type().element_count() < kMinElements || assemble.operands.size() > kMaxParts) return false;
  const Value* largest =
      std::ranges::max(assemble.operands, {}, [](Value* piece) { return piece->type.element_count(); });
  const bool is_private =
      largest->producer != nullptr && HasTrait(largest->producer->kind, kElementwise) && uses_[largest] == 1;
  return !is_private || uses_[assemble.result()] == 1;
}

void SeamCutter::AddSeams(Value* operand, Cuts& cuts) const {
  const Strided strided = AsStrided(operand);
  if (!skippable_.contains(strided.base)) return;
  const Dims& dims = operand->type.dims();
  const Dims& whole = strided.base->type.dims();
  const Dims& starts = strided.base->producer->attributes.Ints("starts");
  for (size_t dim = 0; dim < whole.size(); ++dim) {
    const std::optional<AffineIndex> coordinate = CoordinateOf(strided.layout, dims, whole, dim);
    if (!coordinate || std::ranges::count(coordinate->strides, 0) + 1 != std::ssize(dims)) continue;
    const auto* step = std::ranges::max_element(coordinate->strides);
    const size_t axis = step - coordinate->strides.begin();
    for (size_t i = dim; i < starts.size() && *step > 0; i += whole.size()) {
      const int64_t cut = CeilDiv(std::max<int64_t>(starts[i] - coordinate->offset, 0), *step);
      const auto* place = std::ranges::lower_bound(cuts[axis], cut);
      if (cut < dims[axis] && *place != cut) cuts[axis].insert(place, cut);
    }
  }
}

Value* SeamCutter::Rewrite(const Op& op, const Values& operands) {
  if (op.kind == OpKind::kAssemble && IsWorthSkipping(op)) {
    Value* whole = builder_.Rebuild(op, operands)[0];
    skippable_.insert(whole);
    return whole;
  }
  if (skippable_.empty() || !HasTrait(op.kind, kElementwise) || op.type().element_count() < kMinElements)
    return nullptr;
  const Dims& dims = op.type().dims();

  Cuts cuts;
  for (const int64_t dim : dims) cuts.push_back({0, dim});
  for (Value* operand : operands) AddSeams(operand, cuts);
  Dims counts;
  Dims largest;
  for (const Dims& starts : cuts) {
    counts.push_back(std::ssize(starts) - 1);
    largest.push_back(0);
    for (size_t i = 1; i < starts.size(); ++i) largest.back() = std::max(largest.back(), starts[i] - starts[i - 1]);
  }
  // One part with long rows must hold most of the elements, since thin parts do not fill vectors.
  const bool has_long_rows = largest.back() >= std::min(kMinRowLength, dims.back());
  if (Product(counts) == 1 || Product(counts) > kMaxParts || 2 * Product(largest) < Product(dims) || !has_long_rows) {
    return nullptr;
  }

  std::vector<Builder::Piece> parts;
  ForEachPoint(counts, [&](const Dims& part) {
    Dims start;
    Dims size;
    for (size_t i = 0; i < part.size(); ++i) {
      start.push_back(cuts[i][part[i]]);
      size.push_back(cuts[i][part[i] + 1] - start.back());
    }
    AffineIndex layout = AffineIndex::Dense(dims);
    layout.offset = PositionAt(layout, start);
    Values boxes;
    for (Value* operand : operands) boxes.push_back(builder_.View(operand, size, layout));
    parts.push_back({builder_.Rebuild(op, boxes)[0], start});
  });
  Value* whole = builder_.Assemble(op.type(), std::move(parts));
  if (uses_[op.result()] != 1) return builder_.Materialize(whole);
  skippable_.insert(whole);
  return whole;
}

}  // namespace berth
