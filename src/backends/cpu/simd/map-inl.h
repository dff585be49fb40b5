// The loop that every elementwise tile function shares. Highway compiles this once for each target.
#if defined(BERTH_SIMD_MAP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BERTH_SIMD_MAP_INL_H
#undef BERTH_SIMD_MAP_INL_H
#else
#define BERTH_SIMD_MAP_INL_H
#endif

#include <hwy/highway.h>

#include <cstring>

#include "backends/cpu/tiles/instruction.h"

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class D>
inline constexpr int64_t kLanes = hn::MaxLanes(D());

// Writes the first `count` lanes, which are fewer than all, and touches nothing else, since another thread may own what
// follows. AVX2 has masked stores too, but on AMD's cores they take longer than these few plain ones.
template <class D>
HWY_INLINE void StoreFirst(hn::Vec<D> vector, D d, hn::TFromD<D>* to, int64_t count) {
  if constexpr (HWY_TARGET == HWY_AVX3) {
    hn::BlendedStore(vector, hn::FirstN(d, count), d, to);
  } else if constexpr (kLanes<D> > 1) {
    const hn::Half<D> half;
    constexpr int64_t kHalf = kLanes<D> / 2;
    auto rest = hn::LowerHalf(half, vector);
    if (count >= kHalf) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, vector);
      to += kHalf;
      count -= kHalf;
    }
    StoreFirst(rest, half, to, count);
  }
}

// Reads an operand one vector after another.
template <class D>
class Reader {
 public:
  Reader(const TileOperand& operand, const Frame& frame)
      : row_(frame.Address(operand)), row_stride_(operand.row_stride), step_(operand.column_stride * kLanes<D>) {}

  HWY_INLINE void StartRow() {
    next_ = row_;
    row_ += row_stride_;
  }
  HWY_INLINE hn::Vec<D> Peek(int vector) const {
    return hn::LoadU(D(), reinterpret_cast<const hn::TFromD<D>*>(next_ + vector * step_));
  }
  HWY_INLINE void Skip(int vectors) { next_ += vectors * step_; }

 private:
  const std::byte* row_;
  const std::byte* next_ = nullptr;
  int64_t row_stride_;
  int64_t step_;
};

// `apply(d, vectors...)` makes one vector of the output. Cheap ops are unrolled so that the loop's own instructions
// do not outnumber theirs.
template <bool kIsCheap, class Apply, class D, class... Readers>
HWY_INLINE void MapRows(const Instruction& instruction, const Frame& frame, Apply apply, D d, Readers... readers) {
  using T = hn::TFromD<D>;
  constexpr int kUnroll = 4;
  const auto [rows, columns] = frame.sizes[instruction.shape];
  const int64_t writable = instruction.may_overrun ? columns + kLanes<D> - 1 : columns;
  const int64_t row_stride = instruction.output.row_stride;
  std::byte* row = frame.Address(instruction.output);
  for (int64_t remaining = rows; remaining > 0; --remaining, row += row_stride) {
    (readers.StartRow(), ...);
    T* out = reinterpret_cast<T*>(row);
    int64_t column = 0;
    if constexpr (kIsCheap) {
      for (; column + kUnroll * kLanes<D> <= writable; column += kUnroll * kLanes<D>) {
        HWY_UNROLL(4)
        for (int i = 0; i < kUnroll; ++i) hn::StoreU(apply(d, readers.Peek(i)...), d, out + column + i * kLanes<D>);
        (readers.Skip(kUnroll), ...);
      }
    }
    for (; column < columns; column += kLanes<D>) {
      const auto result = apply(d, readers.Peek(0)...);
      (readers.Skip(1), ...);
      if (HWY_LIKELY(column + kLanes<D> <= writable)) {
        hn::StoreU(result, d, out + column);
      } else {
        StoreFirst(result, d, out + column, columns - column);
      }
    }
  }
}

template <typename First, typename... Rest>
struct Widest {
  using Type = First;
};
template <typename First, typename Second, typename... Rest>
struct Widest<First, Second, Rest...>
    : Widest<std::conditional_t<(sizeof(First) >= sizeof(Second)), First, Second>, Rest...> {};

template <class Op, typename Out, typename... In, size_t... kPositions>
HWY_INLINE void MapOperands(const Instruction& instruction, const Frame& frame, std::index_sequence<kPositions...>) {
  using D = hn::ScalableTag<typename Widest<Out, In...>::Type>;
  const auto apply = [](auto... arguments) HWY_ATTR __attribute__((always_inline)) { return Op::Apply(arguments...); };
  MapRows<Op::kIsCheap>(instruction, frame, apply, hn::Rebind<Out, D>(),
                        Reader<hn::Rebind<In, D>>(instruction.inputs[kPositions], frame)...);
}

// The tile function that applies Op to operands of the types In.
template <class Op, typename Out, typename... In>
void Map(const Instruction& instruction, const Frame& frame) {
  MapOperands<Op, Out, In...>(instruction, frame, std::index_sequence_for<In...>());
}

struct CheapOp {
  static constexpr bool kIsCheap = true;
};
struct CostlyOp {
  static constexpr bool kIsCheap = false;
};

// Unsigned lanes to a wider or narrower width, keeping their low bits.
template <class D, class V>
HWY_INLINE hn::Vec<D> Resize(D d, V v) {
  constexpr size_t kFrom = sizeof(hn::TFromV<V>);
  constexpr size_t kTo = sizeof(hn::TFromD<D>);
  if constexpr (kTo == kFrom) {
    return v;
  } else if constexpr (kTo < kFrom) {
    return hn::TruncateTo(d, v);
  } else if constexpr (kTo == 8 && kFrom < 4) {
    return hn::PromoteTo(d, hn::PromoteTo(hn::Rebind<uint32_t, D>(), v));
  } else {
    return hn::PromoteTo(d, v);
  }
}

}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
