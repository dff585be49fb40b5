#include "backends/cpu/cpu_program.h"

#include <absl/container/inlined_vector.h>

#include <cstring>
#include <deque>
#include <forward_list>

#include "backends/cpu/foreign_memory.h"
#include "backends/cpu/host_memory.h"
#include "backends/cpu/machine_code/machine_code.h"
#include "backends/cpu/primitives/primitives.h"
#include "backends/cpu/products/contraction.h"
#include "backends/cpu/task.h"
#include "backends/cpu/tiles/tile_task.h"
#include "base/float_mode.h"
#include "base/math.h"
#include "runtime/alignment.h"
#include "runtime/trace.h"

namespace berth::cpu {
namespace {

class CopyTask final : public Task {
 public:
  CopyTask(const Step& step, const Program& program)
      : from_(program.buffers[step.reads[0]].place), to_(program.buffers[step.writes[0]]) {}

  void Run(const RunContext& context) const override {
    CopyBytes(context.pool, context.At(from_), context.At(to_.place), to_.size);
  }

 private:
  Place from_;
  ProgramBuffer to_;
};

struct Loader {
  const Program& program;
  const std::string& device_name;
  CodeMemory& code;
  bool is_in_loop = false;

  Loader InLoop() const { return {program, device_name, code, true}; }
};

class BlockTask {
 public:
  BlockTask(const Block& block, const Loader& loader);

  void Run(const RunContext& context) const {
    context.cancellation.ThrowIfCancelled();
    if (context.trace != nullptr) return RunTraced(context);
    for (const Entry& entry : entries_) {
      entry.task->Run(context);
      context.cancellation.ThrowIfCancelled();
    }
  }

 private:
  struct Entry {
    std::unique_ptr<Task> task;
    std::span<const Step> steps;
  };

  void RunTraced(const RunContext& context) const {
    for (const Entry& entry : entries_) {
      const Trace::Clock::time_point start = Trace::Clock::now();
      entry.task->Run(context);
      const Trace::Clock::time_point end = Trace::Clock::now();
      context.trace->Record({NameOf(entry.steps), device_name_, start, end, Describe(entry.steps[0], program_)});
    }
  }

  const Program& program_;
  const std::string& device_name_;
  std::vector<Entry> entries_;
};

class LoopTask final : public Task {
 public:
  LoopTask(const Loop& loop, const Loader& loader)
      : loop_(loop),
        buffers_(loader.program.buffers),
        condition_(loop.condition, loader.InLoop()),
        body_(loop.body, loader.InLoop()) {}

  void Run(const RunContext& context) const override {
    for (const Loop::Swap& swap : loop_.swaps) {
      context.bases[swap.current_base] = context.At(buffers_[swap.home].place);
      context.bases[swap.next_base] = context.At(buffers_[swap.spare].place);
    }
    const Place& goes_on = buffers_[loop_.condition.results[0]].place;
    for (condition_.Run(context); *context.At<uint8_t>(goes_on) != 0; condition_.Run(context)) {
      body_.Run(context);
      for (const Loop::Swap& swap : loop_.swaps)
        std::swap(context.bases[swap.current_base], context.bases[swap.next_base]);
    }
    for (const Loop::Swap& swap : loop_.swaps) {
      const ProgramBuffer& home = buffers_[swap.home];
      const std::byte* current = context.bases[swap.current_base];
      if (current != context.At(home.place)) CopyBytes(context.pool, current, context.At(home.place), home.size);
    }
  }

 private:
  const Loop& loop_;
  const std::vector<ProgramBuffer>& buffers_;
  BlockTask condition_;
  BlockTask body_;
};

class BranchTask final : public Task {
 public:
  BranchTask(const Step& step, const Branch& branch, const Loader& loader)
      : index_(loader.program.buffers[step.reads[0]].place) {
    for (const Block& block : branch.blocks) blocks_.emplace_back(block, loader);
  }

  void Run(const RunContext& context) const override {
    blocks_[std::min<size_t>(*context.At<uint32_t>(index_), blocks_.size() - 1)].Run(context);
  }

 private:
  Place index_;
  std::vector<BlockTask> blocks_;
};

class BlockwiseTask final : public Task {
 public:
  BlockwiseTask(const Step& step, const Blockwise& blockwise, const Loader& loader)
      : blockwise_(blockwise), windows_(PlacesOf(step.reads, loader.program)) {
    std::ranges::copy(PlacesOf(step.writes, loader.program), std::back_inserter(windows_));
    for (const auto& body : blockwise.bodies) {
      bodies_.emplace_back(body->main, Loader{*body, loader.device_name, loader.code, true});
      arena_size_ = std::max(arena_size_, body->arena_size);
    }
  }

  // Each block runs on one thread, unless that would leave many idle; then each in turn has them all.
  void Run(const RunContext& context) const override {
    const int64_t count = Product(blockwise_.counts);
    if (4 * count < 3 * RoundUp(count, context.pool.thread_count())) return RunBlocks(context, context.pool, 0, count);
    ParallelRanges(context.pool, count, count * kCyclesPerPiece, [&](int64_t begin, int64_t end) {
      ThreadPool this_thread(1);
      RunBlocks(context, this_thread, begin, end);
    });
  }

 private:
  void RunBlocks(const RunContext& context, ThreadPool& pool, int64_t begin, int64_t end) const {
    const Dims& counts = blockwise_.counts;
    const HostMemory arena(arena_size_);
    for (int64_t block = begin; block < end; ++block) {
      absl::InlinedVector<std::byte*, 32> bases = {arena.address()};
      for (size_t i = 0; i < windows_.size(); ++i) {
        bases.push_back(context.At(windows_[i]) + OffsetOf(block, counts, blockwise_.strides[i]));
      }
      const bool is_at_end = (block + 1) % counts.back() == 0;
      (is_at_end ? bodies_.back() : bodies_.front()).Run({bases.data(), pool, nullptr, context.cancellation});
    }
  }

  static int64_t OffsetOf(int64_t block, const Dims& counts, const Dims& strides) {
    int64_t offset = 0;
    for (size_t axis = counts.size(); axis-- > 0; block /= counts[axis]) offset += block % counts[axis] * strides[axis];
    return offset;
  }

  const Blockwise& blockwise_;
  std::vector<Place> windows_;
  std::vector<BlockTask> bodies_;
  int64_t arena_size_ = 0;
};

std::unique_ptr<Task> MakeTask(const Step& step, const Loader& loader) {
  if (const auto* kernel = std::get_if<Kernel>(&step.work)) {
    return MakeTileTask(*kernel, loader.program, loader.code, loader.is_in_loop);
  }
  if (const auto* loop = std::get_if<Loop>(&step.work)) return std::make_unique<LoopTask>(*loop, loader);
  if (const auto* branch = std::get_if<Branch>(&step.work)) return std::make_unique<BranchTask>(step, *branch, loader);
  if (const auto* blockwise = std::get_if<Blockwise>(&step.work)) {
    return std::make_unique<BlockwiseTask>(step, *blockwise, loader);
  }
  if (std::holds_alternative<Contraction>(step.work)) return MakeContractionTask(step, loader.program);
  if (std::holds_alternative<Primitive>(step.work)) return MakePrimitiveTask(step, loader.program);
  return std::make_unique<CopyTask>(step, loader.program);
}

// Machine code takes longer to make than one run of it saves, so only loops, and what is inside them, get it.
BlockTask::BlockTask(const Block& block, const Loader& loader)
    : program_(loader.program), device_name_(loader.device_name) {
  const auto wants_machine_code = [&](const Step& step) {
    return (loader.is_in_loop || std::holds_alternative<Loop>(step.work)) && FitsMachineCode(step, loader.program);
  };
  for (auto step = block.steps.begin(); step != block.steps.end();) {
    const auto end = std::find_if_not(step, block.steps.end(), wants_machine_code);
    const std::span<const Step> steps(step, end == step ? step + 1 : end);
    entries_.push_back(
        {end == step ? MakeTask(*step, loader) : MakeMachineCodeTask(steps, loader.program, loader.code), steps});
    step += std::ssize(steps);
  }
}

class CpuProgram final : public LoadedProgram {
 public:
  CpuProgram(std::shared_ptr<const Program> program, ThreadPool& pool, std::string device_name)
      : program_(std::move(program)),
        pool_(pool),
        device_name_(std::move(device_name)),
        main_(program_->main, {*program_, device_name_, code_}) {
    code_.Seal();
    for (const Program::Constant& constant : program_->constants) {
      constant.value.CopyTo(constants_.emplace_back(constant.value.type().byte_size()).address());
    }
  }

  Event Run(const Launch& launch) const override {
    for (const Event& event : launch.after) event.Wait();
    const HostMemory arena(program_->arena_size);
    absl::InlinedVector<std::byte*, 64> bases = {arena.address()};
    std::forward_list<HostMemory> copies;
    for (size_t i = 0; i < launch.parameters.size(); ++i) bases.push_back(Readable(*launch.parameters[i], i, copies));
    for (const auto& result : launch.results) bases.push_back(result->address());
    for (const HostMemory& constant : constants_) bases.push_back(constant.address());
    bases.resize(program_->base_count);

    const SubnormalMode mode(program_->flushes_subnormals);
    main_.Run({bases.data(), pool_, launch.trace, Cancellation::Current(), launch.participant});
    return {};
  }

 private:
  // Where kernels can read this parameter: in its own memory, or in a copy that is added to `copies`.
  std::byte* Readable(const Allocation& memory, size_t parameter, std::forward_list<HostMemory>& copies) const {
    if (memory.is_owned()) return memory.address();
    const Type& type = program_->parameter_types[parameter];
    const int64_t size = type.byte_size();
    if (IsAlignedFor(type.element(), memory.address()) && CanReadInPlace(std::span(memory.address(), size)))
      return memory.address();
    std::byte* const copy = copies.emplace_front(size).address();
    CopyBytes(pool_, memory.address(), copy, size);
    return copy;
  }

  std::shared_ptr<const Program> program_;
  ThreadPool& pool_;
  std::string device_name_;
  CodeMemory code_;
  BlockTask main_;
  std::deque<HostMemory> constants_;
};

}  // namespace

std::unique_ptr<LoadedProgram> LoadProgram(std::shared_ptr<const Program> program, ThreadPool& pool,
                                           std::string device_name) {
  return std::make_unique<CpuProgram>(std::move(program), pool, std::move(device_name));
}

void CopyBytes(ThreadPool& pool, const std::byte* from, std::byte* to, int64_t size) {
  constexpr int64_t kBytesPerCycle = 16;
  if (size == 0) return;
  ParallelRanges(pool, CeilDiv(size, kAlignment), size / kBytesPerCycle, [&](int64_t first_line, int64_t end_line) {
    const int64_t begin = first_line * kAlignment;
    std::memcpy(to + begin, from + begin, std::min(end_line * kAlignment, size) - begin);
  });
}

}  // namespace berth::cpu
