// A kernel runs as a list of instructions, each a precompiled vector loop over one tile of rows and columns that fits
// in the first-level cache. That costs one indirect call for a thousand elements, and no time to compile.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ir/element_type.h"

namespace berth::cpu {

// The widest vector of any target. A splat holds one value repeated for this many bytes.
inline constexpr int64_t kVectorBytes = 64;

// Elements this far apart, or closer, are read and written as whole vectors with shuffles.
inline constexpr int64_t kMaxInterleaved = 4;

// Which of a tile's two axes a value varies along. Values that vary along the rows alone are laid out, and computed,
// as one row, so that they fill vectors too.
enum TileShape : uint8_t {
  kScalarShape = 0,
  kAlongColumns = 1,
  kAlongRows = 2,
  kFullShape = kAlongColumns | kAlongRows,
};

struct TileSize {
  int64_t rows;
  int64_t columns;
};

// The size of a value of each shape, in a tile of this size.
inline std::array<TileSize, 4> TileSizes(TileSize tile) { return {{{1, 1}, {1, tile.columns}, {1, tile.rows}, tile}}; }

// Where a tile's elements are. Strides are in bytes. Vector loops take a column stride of one element, or of zero for a
// splat; they may read a whole vector past the last column.
struct TileOperand {
  int32_t pointer = 0;  // In Frame::pointers.
  int32_t offset = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

// What changes from one tile to the next.
struct Frame {
  static constexpr int kScratchPointer = 0;
  static constexpr int kConstantsPointer = 1;
  static constexpr int kPartialSumsPointer = 2;
  static constexpr int kFirstStreamPointer = 3;

  // Addresses, or for an index node the index itself.
  intptr_t* pointers;
  std::array<TileSize, 4> sizes;  // By TileShape.
  bool starts_reductions;         // Whether accumulators hold nothing yet.

  std::byte* Address(const TileOperand& operand) const {
    return reinterpret_cast<std::byte*>(pointers[operand.pointer] + operand.offset);  // NOLINT(*-no-int-to-ptr)
  }
};

struct Instruction;
using TileFunction = void (*)(const Instruction&, const Frame&);

struct Instruction {
  TileFunction run = nullptr;
  TileShape shape = kScalarShape;
  bool may_overrun = false;  // Whether the output's rows are padded, so that a whole last vector may be written.
  // For the functions that serve many ops or types.
  ElementType input_type = ElementType::kF32;
  ElementType output_type = ElementType::kF32;
  void (*scalar_function)() = nullptr;
  TileOperand output;
  std::array<TileOperand, kMaxInterleaved> inputs;
};

}  // namespace berth::cpu
