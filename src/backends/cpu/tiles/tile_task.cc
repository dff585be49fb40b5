#include "backends/cpu/tiles/tile_task.h"

#include <cstring>
#include <ranges>

#include "backends/cpu/host_memory.h"
#include "backends/cpu/tiles/tile_program.h"
#include "backends/cpu/tiles/tiling.h"

namespace berth::cpu {
namespace {

// Generating loops takes some microseconds, which a shorter kernel would need many runs to win back.
constexpr int64_t kMinCyclesForCode = 2000;

// Walks one thread through tiles.
class TileWalker {
 public:
  TileWalker(const Kernel& kernel, const Tiling& tiling, const TileProgram& program, const RunContext& context)
      : kernel_(kernel),
        tiling_(tiling),
        program_(program),
        cancellation_(context.cancellation),
        scratch_(ThreadScratch(program.scratch_bytes + program.pointer_count * sizeof(intptr_t))),
        tile_(tiling.tile),
        frame_{reinterpret_cast<intptr_t*>(scratch_ + program.scratch_bytes), TileSizes(tile_), true},
        positions_(kernel.extents.size(), 0) {
    frame_.pointers[Frame::kScratchPointer] = reinterpret_cast<intptr_t>(scratch_);
    frame_.pointers[Frame::kConstantsPointer] = reinterpret_cast<intptr_t>(program.constants.data());
    intptr_t* pointer = frame_.pointers + Frame::kFirstStreamPointer;
    for (const TileProgram::Stream& stream : program.streams) {
      *pointer++ = stream.offset + (stream.place ? reinterpret_cast<intptr_t>(context.At(*stream.place)) : 0);
    }
  }

  // Tiles count the points of the parallel loops.
  void RunTiles(int64_t begin, int64_t end) {
    Seek(tiling_.parallel_loops, begin);
    for (size_t restart = 0;; restart = program_.restarts[Step(tiling_.parallel_loops)]) {
      Run(std::span(program_.segments[0].instructions).subspan(restart));
      RunSegmentsFrom(1);
      if (++begin == end) return;
    }
  }

  // A kernel whose sums are split has one sequential segment, the second.
  void RunPartialSums(int64_t tile, int64_t part, std::byte* saved) {
    const int64_t count = IterationCount(tiling_.sequential_loops);
    StartTile(tile);
    RunSequential(program_.segments[1], count * part / tiling_.reduction_parts,
                  count * (part + 1) / tiling_.reduction_parts);
    std::memcpy(saved, scratch_, program_.accumulator_bytes);
  }

  void FinishPartialSums(int64_t tile, const std::byte* saved) {
    StartTile(tile);
    for (int64_t part = 0; part < tiling_.reduction_parts; ++part) {
      frame_.pointers[Frame::kPartialSumsPointer] =
          reinterpret_cast<intptr_t>(saved + part * program_.accumulator_bytes);
      frame_.starts_reductions = part == 0;
      Run(program_.merges);
    }
    RunSegmentsFrom(2);
  }

 private:
  void Run(std::span<const Instruction> instructions) const {
    for (const Instruction& instruction : instructions) instruction.run(instruction, frame_);
  }

  void StartTile(int64_t tile) {
    Seek(tiling_.parallel_loops, tile);
    Run(program_.segments[0].instructions);
  }

  void RunSegmentsFrom(size_t first) {
    for (const TileProgram::Segment& segment : std::span(program_.segments).subspan(first)) {
      if (segment.is_sequential) {
        RunSequential(segment, 0, IterationCount(tiling_.sequential_loops));
      } else {
        Run(segment.instructions);
      }
    }
  }

  void RunSequential(const TileProgram::Segment& segment, int64_t begin, int64_t end) {
    Seek(tiling_.sequential_loops, begin);
    for (frame_.starts_reductions = true;; Step(tiling_.sequential_loops)) {
      Run(segment.instructions);
      frame_.starts_reductions = false;
      if (++begin == end) return;
      cancellation_.ThrowIfCancelled();
    }
  }

  void MoveTo(const Tiling::Loop& loop, int64_t position) {
    const int64_t distance = position - std::exchange(positions_[loop.axis], position);
    intptr_t* pointer = frame_.pointers + Frame::kFirstStreamPointer;
    for (const TileProgram::Stream& stream : program_.streams) *pointer++ += distance * stream.strides[loop.axis];
    if (loop.step == 1) return;
    (loop.axis == tiling_.row_axis ? tile_.rows : tile_.columns) =
        std::min(loop.step, kernel_.extents[loop.axis] - position);
    frame_.sizes = TileSizes(tile_);
  }

  void Seek(const Tiling::Loops& loops, int64_t iteration) {
    for (const Tiling::Loop& loop : std::views::reverse(loops)) {
      MoveTo(loop, iteration % loop.count * loop.step);
      iteration /= loop.count;
    }
  }

  // Goes on to the next iteration, which must exist, and returns the outermost loop that moved.
  size_t Step(const Tiling::Loops& loops) {
    for (size_t i = loops.size() - 1;; --i) {
      const int64_t next = positions_[loops[i].axis] + loops[i].step;
      const bool wraps = next >= kernel_.extents[loops[i].axis];
      MoveTo(loops[i], wraps ? 0 : next);
      if (!wraps) return i;
    }
  }

  const Kernel& kernel_;
  const Tiling& tiling_;
  const TileProgram& program_;
  const Cancellation& cancellation_;
  std::byte* const scratch_;
  TileSize tile_;
  Frame frame_;
  Dims positions_;
};

class TileTask final : public Task {
 public:
  TileTask(const Kernel& kernel, const Program& program, CodeMemory& code, bool is_in_loop)
      : kernel_(kernel),
        tiling_(ChooseTiling(kernel)),
        program_(CompileTiles(kernel, tiling_, program,
                              is_in_loop || tiling_.cycles >= kMinCyclesForCode ? &code : nullptr)),
        tile_count_(IterationCount(tiling_.parallel_loops)) {}

  void Run(const RunContext& context) const override {
    if (tiling_.reduction_parts > 1) return RunWithPartialSums(context);
    ParallelRanges(context.pool, tile_count_, tiling_.cycles,
                   [&](int64_t begin, int64_t end) { Walker(context).RunTiles(begin, end); });
  }

 private:
  TileWalker Walker(const RunContext& context) const { return {kernel_, tiling_, program_, context}; }

  void RunWithPartialSums(const RunContext& context) const {
    const int64_t parts = tiling_.reduction_parts;
    const int64_t bytes = program_.accumulator_bytes;
    const HostMemory saved(tile_count_ * parts * bytes);
    // Parts are outermost, so that a thread's pieces are neighbours in a tall array.
    ParallelRanges(context.pool, parts * tile_count_, tiling_.cycles, [&](int64_t begin, int64_t end) {
      TileWalker walker = Walker(context);
      for (int64_t piece = begin; piece < end; ++piece) {
        const int64_t tile = piece % tile_count_;
        const int64_t part = piece / tile_count_;
        walker.RunPartialSums(tile, part, saved.address() + (tile * parts + part) * bytes);
      }
    });
    TileWalker walker = Walker(context);
    for (int64_t tile = 0; tile < tile_count_; ++tile)
      walker.FinishPartialSums(tile, saved.address() + tile * parts * bytes);
  }

  const Kernel& kernel_;
  Tiling tiling_;
  TileProgram program_;
  int64_t tile_count_;
};

}  // namespace

std::unique_ptr<Task> MakeTileTask(const Kernel& kernel, const Program& program, CodeMemory& code, bool is_in_loop) {
  return std::make_unique<TileTask>(kernel, program, code, is_in_loop);
}

}  // namespace berth::cpu
