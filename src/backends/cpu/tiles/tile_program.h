#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "backends/cpu/machine_code/code_memory.h"
#include "backends/cpu/tiles/instruction.h"
#include "backends/cpu/tiles/tiling.h"
#include "compile/program.h"

namespace berth::cpu {

// The instructions that compute one tile of a kernel.
struct TileProgram {
  // A pointer that follows the tile through a buffer, or with no place, the value of an index node.
  struct Stream {
    std::optional<Place> place;
    int64_t offset = 0;
    Dims strides;  // In bytes, by axis.
  };
  // Instructions that run once for each point of the parallel loops, or once for each point of the sequential ones too.
  struct Segment {
    std::vector<Instruction> instructions;
    bool is_sequential = false;
  };
  struct alignas(kVectorBytes) Splat {
    std::array<std::byte, kVectorBytes> bytes;
  };

  std::vector<Stream> streams;
  int pointer_count = 0;
  std::vector<Splat> constants;
  int64_t scratch_bytes = 0;

  std::vector<Segment> segments;
  // The first segment is sorted by the innermost parallel loop that each instruction depends on. After a step of loop
  // i, those before restarts[i] would compute what they did last time.
  std::vector<size_t> restarts;

  // The accumulators are at the start of scratch memory. `merges` combines a saved copy of them into them.
  int64_t accumulator_bytes = 0;
  std::vector<Instruction> merges;
};

// With `code`, runs of cheap ops become generated loops in it.
TileProgram CompileTiles(const Kernel& kernel, const Tiling& tiling, const Program& program, CodeMemory* code);

}  // namespace berth::cpu
