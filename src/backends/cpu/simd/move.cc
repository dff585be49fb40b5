// The tile functions that move elements: strided copies, splats, gathers and scatters, and indices.
#include "backends/cpu/simd/tile_functions.h"
#include "compile/core/scalar_ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/move.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/combiners-inl.h"
#include "backends/cpu/simd/copy-inl.h"

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

// Rows at computed positions defeat the hardware's prefetchers, so they are asked for this many rows early.
constexpr int64_t kPrefetchRows = 12;
constexpr int64_t kPrefetchBytes = 256;

template <typename T>
HWY_INLINE Block<T> BlockOf(const TileOperand& operand, const Frame& frame) {
  constexpr int64_t kSize = sizeof(T);
  return {reinterpret_cast<T*>(frame.Address(operand)), operand.row_stride / kSize, operand.column_stride / kSize};
}

template <typename T, typename Offset>
HWY_INLINE void PrefetchRow(Block<T> array, Block<const Offset> offsets, int64_t row, TileSize size) {
  if (row >= size.rows) return;
  const auto* start = reinterpret_cast<const std::byte*>(array.At(row, 0) + *offsets.At(row, 0));
  const int64_t bytes = std::min<int64_t>(size.columns * sizeof(T), kPrefetchBytes);
  for (int64_t line = 0; line < bytes; line += 64) __builtin_prefetch(start + line);
}

template <typename T>
void Move(const Instruction& instruction, const Frame& frame) {
  const auto [rows, columns] = frame.sizes[instruction.shape];
  CopyBlock(BlockOf<const T>(instruction.inputs[0], frame), BlockOf<T>(instruction.output, frame), rows, columns);
}

template <int kCount, typename T>
void InterleaveInputs(const Instruction& instruction, const Frame& frame) {
  const auto [rows, columns] = frame.sizes[instruction.shape];
  for (int64_t row = 0; row < rows; ++row) {
    std::array<const T*, kCount> inputs;
    for (int i = 0; i < kCount; ++i) inputs[i] = BlockOf<const T>(instruction.inputs[i], frame).At(row, 0);
    Interleave<kCount>(inputs, BlockOf<T>(instruction.output, frame).At(row, 0), columns);
  }
}

template <typename T>
void Splat(const Instruction& instruction, const Frame& frame) {
  constexpr int64_t kCopies = kVectorBytes / sizeof(T);
  const Block<const T> from = BlockOf<const T>(instruction.inputs[0], frame);
  T* const to = reinterpret_cast<T*>(frame.Address(instruction.output));
  const int64_t count = frame.sizes[instruction.shape].columns;
  for (int64_t i = 0; i < count; ++i) FillRow(*from.At(0, i), to + i * kCopies, kCopies);
}

template <typename T, typename Offset>
void Gather(const Instruction& instruction, const Frame& frame) {
  const TileSize size = frame.sizes[instruction.shape];
  const Block<const T> from = BlockOf<const T>(instruction.inputs[0], frame);
  const Block<const Offset> offsets = BlockOf<const Offset>(instruction.inputs[1], frame);
  const Block<T> to = BlockOf<T>(instruction.output, frame);
  const bool takes_rows = offsets.column_stride == 0 && from.column_stride == 1;
  for (int64_t row = 0; row < size.rows; ++row) {
    T* const out = to.At(row, 0);
    if (takes_rows) {
      PrefetchRow(from, offsets, row + kPrefetchRows, size);
      CopyRow(from.At(row, 0) + *offsets.At(row, 0), out, size.columns);
    } else {
      HWY_UNROLL(4)
      for (int64_t column = 0; column < size.columns; ++column) {
        out[column] = from.At(row, column)[*offsets.At(row, column)];
      }
    }
  }
}

// The two updates that are not one of the vector ops: none at all, and Instruction::scalar_function.
struct Overwrite {};
struct CallFunction {};

template <class Op, typename T>
HWY_INLINE void UpdateElement(T value, T* to, ScalarFunction<T> function) {
  const hn::CappedTag<T, 1> one;
  if constexpr (std::is_same_v<Op, Overwrite>) {
    *to = value;
  } else if constexpr (std::is_same_v<Op, CallFunction>) {
    *to = function(*to, value, 0);
  } else {
    hn::StoreU(Op::Apply(one, hn::LoadU(one, to), hn::Set(one, value)), one, to);
  }
}

template <class Op, typename T>
HWY_INLINE void UpdateRow(const T* from, T* to, int64_t count, ScalarFunction<T> function) {
  if constexpr (std::is_same_v<Op, Overwrite>) return CopyRow(from, to, count);
  int64_t i = 0;
  if constexpr (std::is_base_of_v<CheapOp, Op>) {
    const auto update_vectors = [&](auto d) HWY_ATTR {
      for (; i + kLanes<decltype(d)> <= count; i += kLanes<decltype(d)>) {
        hn::StoreU(Op::Apply(d, hn::LoadU(d, to + i), hn::LoadU(d, from + i)), d, to + i);
      }
    };
    update_vectors(hn::ScalableTag<T>());
    update_vectors(hn::Full128<T>());
  }
  for (; i < count; ++i) UpdateElement<Op>(from[i], to + i, function);
}

template <class Op, typename T, typename Offset>
void Scatter(const Instruction& instruction, const Frame& frame) {
  const TileSize size = frame.sizes[instruction.shape];
  const Block<const T> from = BlockOf<const T>(instruction.inputs[0], frame);
  const Block<const Offset> offsets = BlockOf<const Offset>(instruction.inputs[1], frame);
  const Block<T> to = BlockOf<T>(instruction.output, frame);
  const auto function = reinterpret_cast<ScalarFunction<T>>(instruction.scalar_function);
  const bool puts_rows = offsets.column_stride == 0 && from.column_stride == 1 && to.column_stride == 1;
  for (int64_t row = 0; row < size.rows; ++row) {
    if (puts_rows) {
      PrefetchRow(to, offsets, row + kPrefetchRows, size);
      const Offset offset = *offsets.At(row, 0);
      if (offset >= 0) UpdateRow<Op>(from.At(row, 0), to.At(row, 0) + offset, size.columns, function);
      continue;
    }
    for (int64_t column = 0; column < size.columns; ++column) {
      const Offset offset = *offsets.At(row, column);
      if (offset >= 0) UpdateElement<Op>(*from.At(row, column), to.At(row, column) + offset, function);
    }
  }
}

// In unsigned lanes, since those past the last column may overflow.
template <typename T>
void Index(const Instruction& instruction, const Frame& frame) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kStep = kLanes<decltype(d)>;
  const auto [rows, columns] = frame.sizes[instruction.shape];
  const TileOperand& index = instruction.inputs[0];
  const Block<T> to = BlockOf<T>(instruction.output, frame);
  const auto lane_offsets = hn::Mul(hn::Iota(d, 0), hn::Set(d, index.column_stride));
  const auto step = hn::Set(d, index.column_stride * kStep);
  for (int64_t row = 0; row < rows; ++row) {
    auto values = hn::Add(hn::Set(d, frame.pointers[index.pointer] + row * index.row_stride), lane_offsets);
    for (int64_t column = 0; column < columns; column += kStep, values = hn::Add(values, step)) {
      hn::Store(values, d, to.At(row, 0) + column);
    }
  }
}

// Calls `function` with an unsigned integer of so many bytes.
template <typename Function>
TileFunction WithWidth(int bytes, Function function) {
  if (bytes == 1) return function(uint8_t{});
  if (bytes == 2) return function(uint16_t{});
  return bytes == 4 ? function(uint32_t{}) : function(uint64_t{});
}

template <class Op, typename T>
TileFunction ScatterWithOffsets(ElementType offset_type) {
  return offset_type == ElementType::kI32 ? Scatter<Op, T, int32_t> : Scatter<Op, T, int64_t>;
}

}  // namespace

TileFunction FindMove(int element_bytes) {
  return WithWidth(element_bytes, []<typename T>(T) -> TileFunction { return Move<T>; });
}

TileFunction FindInterleave(int element_bytes, int count) {
  return WithWidth(element_bytes, [&]<typename T>(T) -> TileFunction {
    if (count == 2) return InterleaveInputs<2, T>;
    return count == 3 ? InterleaveInputs<3, T> : InterleaveInputs<4, T>;
  });
}

TileFunction FindSplat(int element_bytes) {
  return WithWidth(element_bytes, []<typename T>(T) -> TileFunction { return Splat<T>; });
}

TileFunction FindGather(int element_bytes, ElementType offset_type) {
  return WithWidth(element_bytes, [&]<typename T>(T) -> TileFunction {
    return offset_type == ElementType::kI32 ? Gather<T, int32_t> : Gather<T, int64_t>;
  });
}

TileFunction FindScatter(ElementType type, ElementType offset_type, std::optional<OpKind> combiner) {
  if (!combiner) {
    return WithWidth(ByteWidth(type), [&]<typename T>(T) { return ScatterWithOffsets<Overwrite, T>(offset_type); });
  }
  return WithWideType(type, [&]<typename T>(T) {
    if (combiner == OpKind::kAdd) return ScatterWithOffsets<AddOp, T>(offset_type);
    if (combiner == OpKind::kMaximum) return ScatterWithOffsets<MaximumOp, T>(offset_type);
    if (combiner == OpKind::kMinimum) return ScatterWithOffsets<MinimumOp, T>(offset_type);
    return ScatterWithOffsets<CallFunction, T>(offset_type);
  });
}

TileFunction FindIndex(ElementType type) { return ByteWidth(type) == 4 ? Index<uint32_t> : Index<uint64_t>; }

}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(FindMove);
HWY_EXPORT(FindInterleave);
HWY_EXPORT(FindSplat);
HWY_EXPORT(FindGather);
HWY_EXPORT(FindScatter);
HWY_EXPORT(FindIndex);

TileFunction FindMove(int element_bytes) { return HWY_DYNAMIC_DISPATCH(FindMove)(element_bytes); }
TileFunction FindInterleave(int element_bytes, int count) {
  return HWY_DYNAMIC_DISPATCH(FindInterleave)(element_bytes, count);
}
TileFunction FindSplat(int element_bytes) { return HWY_DYNAMIC_DISPATCH(FindSplat)(element_bytes); }
TileFunction FindGather(int element_bytes, ElementType offset_type) {
  return HWY_DYNAMIC_DISPATCH(FindGather)(element_bytes, offset_type);
}
TileFunction FindScatter(ElementType type, ElementType offset_type, std::optional<OpKind> combiner) {
  return HWY_DYNAMIC_DISPATCH(FindScatter)(type, offset_type, combiner);
}
TileFunction FindIndex(ElementType type) { return HWY_DYNAMIC_DISPATCH(FindIndex)(type); }

}  // namespace berth::cpu
#endif
