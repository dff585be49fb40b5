#include "backends/cpu/primitives/primitives.h"
#include "backends/cpu/simd/tile_functions.h"
#include "base/math.h"
#include "compile/core/scalar_ops.h"

namespace berth::cpu {
namespace {

// The operand as [outer, length, inner], scanned along the middle dimension.
struct ScanShape {
  int64_t outer;
  int64_t length;
  int64_t inner;
  int64_t first;  // The offset of the first row to visit, and the distance to the next, in elements.
  int64_t step;
};

// Each block is summed on its own and then raised by the total so far. The blocks do not wait for each other, and
// with the total in a double, a long f32 sum does not drift.
template <typename T>
void SumLine(const T* from, T* to, int64_t length, int64_t step) {
  using Total = std::conditional_t<std::is_floating_point_v<T>, double, T>;
  constexpr int kBlock = 8;
  Total total = 0;
  for (; length >= kBlock; length -= kBlock) {
    const auto before = static_cast<T>(total);
    T sum = 0;
#pragma GCC unroll 8
    for (int i = 0; i < kBlock; ++i, from += step, to += step) {
      sum += *from;
      *to = before + sum;
    }
    total += sum;
  }
  for (; length > 0; --length, from += step, to += step) {
    total += *from;
    *to = static_cast<T>(total);
  }
}

template <typename T>
void ScanLines(const PrimitiveCall& call, OpKind combiner, const ScanShape& shape) {
  using Wrapping =
      typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
  const ScalarFunction<T> combine = FindScalarFunction<T>(combiner);
  ParallelRanges(call.pool, shape.outer, 2 * shape.outer * shape.length, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      const int64_t start = line * shape.length + shape.first;
      if (combiner == OpKind::kAdd) {
        SumLine(call.Operand<Wrapping>(0) + start, call.Result<Wrapping>(0) + start, shape.length, shape.step);
        continue;
      }
      const T* from = call.Operand<T>(0) + start;
      T* to = call.Result<T>(0) + start;
      T total = to[0] = from[0];
      for (int64_t i = 1; i < shape.length; ++i) to[i * shape.step] = total = combine(total, from[i * shape.step], 0);
    }
  });
}

// With many lines side by side, each row is the row before it combined with the operand's: one elementwise op over a
// tile whose input lags its output by a row.
void ScanRows(const PrimitiveCall& call, OpKind combiner, const ScanShape& shape) {
  constexpr int64_t kStripBytes = 1024;
  const ElementType type = call.operand_type(0).element();
  const int64_t width = ByteWidth(type);
  const int64_t strip_columns = kStripBytes / width;
  const int64_t strips = CeilDiv(shape.inner, strip_columns);
  const int64_t row_stride = shape.step * width;
  const Instruction combine{.run = FindVectorOp(combiner, type),
                            .shape = kFullShape,
                            .output = {0, 0, row_stride, width},
                            .inputs = {{{1, 0, row_stride, width}, {2, 0, row_stride, width}}}};
  const int64_t cycles = call.operand_type(0).byte_size() / 16;
  ParallelRanges(call.pool, shape.outer * strips, cycles, [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t column = piece % strips * strip_columns;
      const int64_t columns = std::min(strip_columns, shape.inner - column);
      const int64_t start = (piece / strips * shape.length * shape.inner + shape.first + column) * width;
      std::copy_n(call.operands[0] + start, columns * width, call.results[0] + start);
      const auto from = reinterpret_cast<intptr_t>(call.operands[0] + start);
      const auto to = reinterpret_cast<intptr_t>(call.results[0] + start);
      std::array<intptr_t, 3> pointers = {to + row_stride, to, from + row_stride};
      Frame frame{.pointers = pointers.data()};
      frame.sizes[kFullShape] = {shape.length - 1, columns};
      combine.run(combine, frame);
    }
  });
}

}  // namespace

void RunScan(const PrimitiveCall& call) {
  const Attributes& attributes = call.primitive.attributes;
  const std::span<const int64_t> dims = call.operand_type(0).dims();
  const int64_t axis = attributes.Int("dimension");
  const OpKind combiner = *OpKindNamed(attributes.String("combiner"));
  ScanShape shape{Product(dims.first(axis)), dims[axis], Product(dims.subspan(axis + 1))};
  shape.first = attributes.Bool("reverse") ? (shape.length - 1) * shape.inner : 0;
  shape.step = attributes.Bool("reverse") ? -shape.inner : shape.inner;
  if (shape.inner > 1) return ScanRows(call, combiner, shape);
  WithWideType(call.operand_type(0).element(), [&]<typename T>(T) { ScanLines<T>(call, combiner, shape); });
}

}  // namespace berth::cpu
