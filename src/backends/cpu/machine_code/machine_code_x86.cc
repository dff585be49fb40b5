// The function around the straight lines of ops: its frame, its loops and its branches.
#include <algorithm>
#include <array>
#include <ranges>

#include "backends/cpu/instruction_set.h"
#include "backends/cpu/machine_code/assembler_x86.h"
#include "backends/cpu/machine_code/emitter_x86.h"
#include "backends/cpu/machine_code/machine_code.h"
#include "backends/cpu/machine_code/scalarizer.h"
#include "base/math.h"

namespace berth::cpu {
namespace {

// Returns early if it finds the byte at `is_cancelled` set.
using Function = void (*)(std::byte** bases, const void* is_cancelled);

class FunctionEmitter : private Assembler {
 public:
  explicit FunctionEmitter(const Program& program) : program_(program), scalarizer_(program) {}

  Function Emit(std::span<const Step> steps, CodeMemory& memory) {
    // The entry comes last, when the size of the frame is known.
    Xbyak::Label body;
    L(body);
    AddSteps(steps);
    Flush();
    L(exit_);
    const std::array saved = {rbx, rbp, r12, r13, r14, r15};
    // With the return address and the saved registers, this leaves the stack aligned for calls.
    const auto frame_bytes = static_cast<uint32_t>(RoundUp(stack_bytes_, 16) + 8);
    add(rsp, frame_bytes);
    for (const Xbyak::Reg64& saved_register : std::views::reverse(saved)) pop(saved_register);
    ret();

    const size_t entry = getSize();
    for (const Xbyak::Reg64& saved_register : saved) push(saved_register);
    sub(rsp, frame_bytes);
    mov(ptr[rsp], rsi);
    mov(rbx, rdi);
    mov(rbp, ptr[rbx + Program::kArenaBase * sizeof(std::byte*)]);
    jmp(body);
    return Finish<Function>(memory, entry);
  }

 private:
  void AddSteps(std::span<const Step> steps) {
    for (const Step& step : steps) {
      if (const auto* loop = std::get_if<Loop>(&step.work)) {
        AddLoop(*loop);
      } else if (const auto* branch = std::get_if<Branch>(&step.work)) {
        AddBranch(*branch, program_.buffers[step.reads[0]].place);
      } else {
        scalarizer_.Add(step);
      }
    }
  }

  void Flush() { stack_bytes_ = std::max(stack_bytes_, EmitScalarOps(*this, scalarizer_.Take())); }

  void TestCondition(const Loop& loop) {
    AddSteps(loop.condition.steps);
    Flush();
    cmp(byte[AddressOf(*this, program_.buffers[loop.condition.results[0]].place)], 0);
  }

  // The condition is there twice, so that it and the body are one straight line.
  void AddLoop(const Loop& loop) {
    Xbyak::Label again;
    Xbyak::Label done;
    TestCondition(loop);
    je(done);
    L(again);
    mov(rax, ptr[rsp]);
    cmp(byte[rax], 0);
    jne(exit_);
    AddSteps(loop.body.steps);
    TestCondition(loop);
    jne(again);
    L(done);
  }

  void AddBranch(const Branch& branch, const Place& index) {
    Flush();
    Xbyak::Label done;
    for (size_t i = 0; i < branch.blocks.size(); ++i) {
      Xbyak::Label next;
      if (i + 1 < branch.blocks.size()) {
        cmp(dword[AddressOf(*this, index)], i);
        jne(next);
      }
      AddSteps(branch.blocks[i].steps);
      Flush();
      jmp(done);
      L(next);
    }
    L(done);
  }

  const Program& program_;
  Scalarizer scalarizer_;
  Xbyak::Label exit_;
  int stack_bytes_ = 0;
};

class MachineCodeTask final : public Task {
 public:
  explicit MachineCodeTask(Function function) : function_(function) {}
  void Run(const RunContext& context) const override {
    function_(context.bases, context.cancellation.flag());
    context.cancellation.ThrowIfCancelled();
  }

 private:
  Function function_;
};

}  // namespace

bool FitsMachineCode(const Step& step, const Program& program) {
  if (ChosenInstructionSet() == InstructionSet::kBaseline) return false;
  const std::vector<const Block*> blocks = BlocksOf(step);
  if (blocks.empty()) return IsWorthScalarizing(step, program);
  const auto* loop = std::get_if<Loop>(&step.work);
  if ((loop != nullptr && !loop->swaps.empty()) || program.arena_size > INT32_MAX) return false;
  return std::ranges::all_of(blocks, [&](const Block* block) {
    return std::ranges::all_of(block->steps, [&](const Step& inner) { return FitsMachineCode(inner, program); });
  });
}

std::unique_ptr<Task> MakeMachineCodeTask(std::span<const Step> steps, const Program& program, CodeMemory& code) {
  return std::make_unique<MachineCodeTask>(FunctionEmitter(program).Emit(steps, code));
}

}  // namespace berth::cpu
