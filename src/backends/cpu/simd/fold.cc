// Reductions over a tile, along its columns, its rows or neither.
#include <limits>

#include "backends/cpu/simd/tile_functions.h"
#include "compile/core/scalar_ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/fold.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/combiners-inl.h"

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

using enum OpKind;

template <class Op, typename T>
constexpr T IdentityOf() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_same_v<Op, MultiplyOp>) return 1;
  if constexpr (std::is_same_v<Op, MaximumOp>) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if constexpr (std::is_same_v<Op, MinimumOp>) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  if constexpr (std::is_same_v<Op, AndOp>) return Limits::max();
  return 0;
}

// The terms of a fold, at byte offsets that the caller works out.
template <class Op, typename T, FoldInput kInput>
class Terms {
 public:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;

  Terms(const Instruction& instruction, const Frame& frame)
      : a_(instruction.inputs[0]),
        b_(instruction.inputs[1]),
        a_start_(frame.Address(a_)),
        b_start_(kInput == FoldInput::kPlain ? nullptr : frame.Address(b_)) {}

  static HWY_INLINE V Identity() { return hn::Set(D(), IdentityOf<Op, T>()); }
  static HWY_INLINE V Combine(V a, V b) { return Op::Apply(D(), a, b); }

  // `total` combined with the vector of terms that starts at this row and column.
  HWY_INLINE V Into(V total, int64_t row, int64_t column) const {
    const V a = hn::LoadU(D(), reinterpret_cast<const T*>(a_start_ + row * a_.row_stride + column * a_.column_stride));
    if constexpr (kInput == FoldInput::kPlain) {
      return Combine(total, a);
    } else if constexpr (kInput == FoldInput::kWeighted) {
      return hn::MulAdd(a, hn::Set(D(), *reinterpret_cast<const T*>(b_start_ + row * b_.row_stride)), total);
    } else {
      const auto* b = reinterpret_cast<const T*>(b_start_ + row * b_.row_stride + column * b_.column_stride);
      return hn::MulAdd(a, hn::LoadU(D(), b), total);
    }
  }

 private:
  TileOperand a_;
  TileOperand b_;
  const std::byte* a_start_;
  const std::byte* b_start_;
};

// Down to the first `kLeft` lanes.
template <class Op, int kLeft = 1, class D>
HWY_INLINE auto CombineLanes(D /*lanes*/, hn::Vec<D> v) {
  if constexpr (kLanes<D> == kLeft) {
    return v;
  } else {
    const hn::Half<D> half;
    return CombineLanes<Op, kLeft>(half, Op::Apply(half, hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
}

// Within each 16-byte block, the lanes of `a` combined in pairs, interleaved with those of `b`.
template <class Op, class D, class V>
HWY_INLINE V CombinePairs(D d, V a, V b) {
  return Op::Apply(d, hn::InterleaveLower(d, a, b), hn::InterleaveUpper(d, a, b));
}

// Combines the lanes of each of four vectors into out[0..3], sharing the shuffles between them.
template <class Op, class D, class V>
HWY_INLINE void CombineFour(D d, const V* totals, hn::TFromD<D>* out, bool is_first) {
  using T = hn::TFromD<D>;
  const hn::Full128<T> block;
  const auto write = [&](V blocks, T* to) HWY_ATTR {
    const auto result = CombineLanes<Op, kLanes<decltype(block)>>(d, blocks);
    hn::StoreU(is_first ? result : Op::Apply(block, hn::LoadU(block, to), result), block, to);
  };
  if constexpr (sizeof(T) == 4) {
    write(CombinePairs<Op>(d, CombinePairs<Op>(d, totals[0], totals[2]), CombinePairs<Op>(d, totals[1], totals[3])),
          out);
  } else {
    write(CombinePairs<Op>(d, totals[0], totals[1]), out);
    write(CombinePairs<Op>(d, totals[2], totals[3]), out + 2);
  }
}

// Four rows at a time: their sums do not wait for each other, and the memory system sees four streams.
template <class Op, typename T, FoldInput kInput>
void FoldColumns(const Instruction& instruction, const Frame& frame) {
  using Source = Terms<Op, T, kInput>;
  using V = typename Source::V;
  const typename Source::D d;
  constexpr int64_t kStep = kLanes<decltype(d)>;
  constexpr int kWays = 4;
  const Source terms(instruction, frame);
  const int64_t rows = frame.sizes[instruction.shape].rows;
  const int64_t columns = frame.sizes[instruction.shape].columns;
  const int64_t whole_columns = columns - columns % kStep;
  const auto tail = hn::FirstN(d, columns - whole_columns);
  const bool has_one_total = instruction.output.row_stride == 0;
  const bool is_first = frame.starts_reductions;
  T* const out = reinterpret_cast<T*>(frame.Address(instruction.output));

  V grand_total = Source::Identity();
  const auto write = [&](V total, T* to) HWY_ATTR {
    const hn::CappedTag<T, 1> one;
    const auto scalar = CombineLanes<Op>(d, total);
    hn::StoreU(is_first ? scalar : Op::Apply(one, hn::LoadU(one, to), scalar), one, to);
  };
  const auto finish_row = [&](V& total, int64_t row) HWY_ATTR {
    if (whole_columns < columns) total = hn::IfThenElse(tail, terms.Into(total, row, whole_columns), total);
    if (has_one_total) grand_total = Source::Combine(grand_total, total);
  };

  int64_t row = 0;
  for (; row + kWays <= rows; row += kWays) {
    V totals[kWays] = {Source::Identity(), Source::Identity(), Source::Identity(), Source::Identity()};
    for (int64_t column = 0; column < whole_columns; column += kStep) {
      HWY_UNROLL(4)
      for (int i = 0; i < kWays; ++i) totals[i] = terms.Into(totals[i], row + i, column);
    }
    HWY_UNROLL(4)
    for (int i = 0; i < kWays; ++i) finish_row(totals[i], row + i);
    if (!has_one_total) CombineFour<Op>(d, totals, out + row, is_first);
  }
  for (; row < rows; ++row) {
    V totals[kWays] = {Source::Identity(), Source::Identity(), Source::Identity(), Source::Identity()};
    int64_t column = 0;
    for (; column + kWays * kStep <= whole_columns; column += kWays * kStep) {
      HWY_UNROLL(4)
      for (int i = 0; i < kWays; ++i) totals[i] = terms.Into(totals[i], row, column + i * kStep);
    }
    for (; column < whole_columns; column += kStep) totals[0] = terms.Into(totals[0], row, column);
    V total = Source::Combine(Source::Combine(totals[0], totals[1]), Source::Combine(totals[2], totals[3]));
    finish_row(total, row);
    if (!has_one_total) write(total, out + row);
  }
  if (has_one_total) write(grand_total, out);
}

// Combines the rows [first, end) of a few vectors of columns into `out`, each in a sum of its own.
template <int kVectors, class Source, typename T>
HWY_INLINE void FoldStrip(const Source& terms, int64_t first, int64_t end, int64_t column, T* out) {
  const typename Source::D d;
  constexpr int64_t kStep = kLanes<decltype(d)>;
  typename Source::V totals[kVectors];
  HWY_UNROLL(8)
  for (int v = 0; v < kVectors; ++v) totals[v] = Source::Identity();
  for (int64_t row = first; row < end; ++row) {
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) totals[v] = terms.Into(totals[v], row, column + v * kStep);
  }
  HWY_UNROLL(8)
  for (int v = 0; v < kVectors; ++v) {
    T* const total = out + column + v * kStep;
    hn::Store(Source::Combine(hn::Load(d, total), totals[v]), d, total);
  }
}

// Goes through memory in order, a few rows at a time, and so touches the totals once for every few terms.
template <class Op, typename T, FoldInput kInput>
void FoldRows(const Instruction& instruction, const Frame& frame) {
  using Source = Terms<Op, T, kInput>;
  const typename Source::D d;
  constexpr int64_t kStep = kLanes<decltype(d)>;
  const Source terms(instruction, frame);
  const auto [rows, columns] = frame.sizes[instruction.shape];
  constexpr int64_t kRowsAtOnce = 8;
  T* const out = reinterpret_cast<T*>(frame.Address(instruction.output));
  if (frame.starts_reductions) {
    for (int64_t column = 0; column < columns; column += kStep) hn::Store(Source::Identity(), d, out + column);
  }
  for (int64_t row = 0; row < rows; row += kRowsAtOnce) {
    const int64_t end = std::min(row + kRowsAtOnce, rows);
    int64_t column = 0;
    for (; column + 7 * kStep < columns; column += 8 * kStep) FoldStrip<8>(terms, row, end, column, out);
    for (; column + 2 * kStep < columns; column += 3 * kStep) FoldStrip<3>(terms, row, end, column, out);
    for (; column < columns; column += kStep) FoldStrip<1>(terms, row, end, column, out);
  }
}

template <class Op, typename T, FoldInput kInput>
void Accumulate(const Instruction& instruction, const Frame& frame) {
  using Source = Terms<Op, T, kInput>;
  const typename Source::D d;
  const Source terms(instruction, frame);
  const auto [rows, columns] = frame.sizes[instruction.shape];
  const bool is_first = frame.starts_reductions;
  const int64_t row_stride = instruction.output.row_stride;
  std::byte* const start = frame.Address(instruction.output);
  for (int64_t row = 0; row < rows; ++row) {
    T* const out = reinterpret_cast<T*>(start + row * row_stride);
    for (int64_t column = 0; column < columns; column += kLanes<decltype(d)>) {
      hn::Store(terms.Into(is_first ? Source::Identity() : hn::Load(d, out + column), row, column), d, out + column);
    }
  }
}

template <class Op, typename T, FoldInput kInput = FoldInput::kPlain>
TileFunction InDirection(FoldDirection direction) {
  if (direction == FoldDirection::kColumns) return FoldColumns<Op, T, kInput>;
  return direction == FoldDirection::kRows ? FoldRows<Op, T, kInput> : Accumulate<Op, T, kInput>;
}

template <typename T>
TileFunction FindOfType(OpKind combiner, FoldDirection direction, FoldInput input) {
  if (combiner == kMaximum) return InDirection<MaximumOp, T>(direction);
  if (combiner == kMinimum) return InDirection<MinimumOp, T>(direction);
  if constexpr (hwy::IsFloat<T>()) {
    if (input == FoldInput::kWeighted) return FoldRows<AddOp, T, FoldInput::kWeighted>;
    if (input == FoldInput::kProduct) return InDirection<AddOp, T, FoldInput::kProduct>(direction);
  } else if constexpr (hwy::IsSigned<T>()) {
    return FindOfType<hwy::MakeUnsigned<T>>(combiner, direction, input);
  } else {
    if (combiner == kAnd) return InDirection<AndOp, T>(direction);
    if (combiner == kOr) return InDirection<OrOp, T>(direction);
    if (combiner == kXor) return InDirection<XorOp, T>(direction);
  }
  if constexpr (hwy::IsFloat<T>() || !hwy::IsSigned<T>()) {
    return combiner == kMultiply ? InDirection<MultiplyOp, T>(direction) : InDirection<AddOp, T>(direction);
  }
}

}  // namespace

TileFunction FindFold(OpKind combiner, ElementType type, FoldDirection direction, FoldInput input) {
  return WithWideType(type, [&]<typename T>(T) HWY_ATTR { return FindOfType<T>(combiner, direction, input); });
}

}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(FindFold);
TileFunction FindFold(OpKind combiner, ElementType type, FoldDirection direction, FoldInput input) {
  return HWY_DYNAMIC_DISPATCH(FindFold)(combiner, type, direction, input);
}

}  // namespace berth::cpu
#endif
