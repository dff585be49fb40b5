// The loops around a run's ops. Several vectors go through the run side by side, each in its own bank of registers, so
// that a long chain of ops that wait for each other still fills the pipelines.
#include <algorithm>
#include <cstddef>
#include <ranges>
#include <vector>

#include "backends/cpu/machine_code/vector_ops_x86.h"
#include "backends/cpu/machine_code/vector_run.h"

namespace berth::cpu {
namespace {

using namespace Xbyak::util;  // NOLINT(google-build-using-namespace): the names of the registers.
using Xbyak::Reg64;
using Xbyak::RegExp;
using Xbyak::Ymm;

// Vector registers that hold no value of the run: one for each input from memory.
constexpr int kReservedRegisters = 3;
constexpr int kMaxBanks = 4;

class RunEmitter {
 public:
  RunEmitter(std::span<const VectorOp> ops, int lane_bytes) : ops_(ops), vectors_(code_, lane_bytes) {
    AssignRegisters();
    for (const VectorOp& op : ops) {
      for (const VectorOp::Input& input : std::span(op.inputs).first(op.input_count)) {
        if (input.source == VectorOp::kInMemory) FindRow(input.memory);
      }
      if (op.output) FindRow(*op.output);
    }
  }

  TileFunction Emit(TileShape shape, TileSize largest, CodeMemory& memory) {
    const int64_t most_banks = std::min<int64_t>(VectorRunRegisters() / bank_size_, largest.columns / vectors_.lanes());
    const int banks = static_cast<int>(std::clamp<int64_t>(most_banks, 1, kMaxBanks));
    Enter(shape);
    Xbyak::Label next_row;
    code_.L(next_row);
    code_.xor_(column_, column_);
    if (banks > 1) EmitColumns(banks);
    EmitColumns(1);
    for (size_t row = 0; row < rows_.size() && largest.rows > 1; ++row) {
      if (rows_[row].stride == 0) continue;
      code_.mov(rax, rows_[row].stride);
      row < row_registers_.size() ? code_.add(row_registers_[row], rax) : code_.add(Spilled(row), rax);
    }
    code_.dec(rows_left_);
    code_.jnz(next_row);
    Leave();
    vectors_.EmitConstants();
    return code_.Finish<TileFunction>(memory);
  }

 private:
  // Operands that share a pointer and a row stride share the address of their current row.
  struct Row {
    int pointer;
    int64_t stride;

    bool operator==(const Row&) const = default;
  };

  size_t FindRow(const TileOperand& operand) {
    const Row row{operand.pointer, operand.row_stride};
    const size_t position = std::ranges::find(rows_, row) - rows_.begin();
    if (position == rows_.size()) rows_.push_back(row);
    return position;
  }

  void AssignRegisters() {
    std::vector<size_t> last_uses(ops_.size());
    for (size_t i = 0; i < ops_.size(); ++i) {
      last_uses[i] = i;
      for (const VectorOp::Input& input : ops_[i].inputs) {
        if (input.source != VectorOp::kInMemory) last_uses[input.source] = i;
      }
    }
    std::vector<size_t> busy_until;
    for (size_t i = 0; i < ops_.size(); ++i) {
      auto slot = std::ranges::find_if(busy_until, [&](size_t until) { return until < i; });
      if (slot == busy_until.end()) slot = busy_until.emplace(slot);
      *slot = last_uses[i];
      slots_.push_back(static_cast<int>(slot - busy_until.begin()));
    }
    bank_size_ = static_cast<int>(busy_until.size());
  }

  Ymm ValueOf(size_t op, int bank) const {
    return vectors_.Register(kReservedRegisters + bank * bank_size_ + slots_[op]);
  }
  Xbyak::Address Spilled(size_t row) const { return qword[rsp + (row - row_registers_.size()) * sizeof(intptr_t)]; }
  uint32_t StackBytes() const {
    return (rows_.size() - std::min(rows_.size(), row_registers_.size())) * sizeof(intptr_t);
  }
  std::span<const Reg64> SavedRegisters() const {
    const size_t used = std::clamp(rows_.size(), kUnsavedRowRegisters, row_registers_.size());
    return std::span(row_registers_).first(used).subspan(kUnsavedRowRegisters);
  }

  void Enter(TileShape shape) {
    for (const Reg64& saved : SavedRegisters()) code_.push(saved);
    code_.sub(rsp, StackBytes());
    const RegExp size = rsi + offsetof(Frame, sizes) + shape * sizeof(TileSize);
    code_.mov(rows_left_, ptr[size + offsetof(TileSize, rows)]);
    code_.mov(columns_, ptr[size + offsetof(TileSize, columns)]);
    code_.mov(rsi, ptr[rsi + offsetof(Frame, pointers)]);
    for (size_t row = 0; row < rows_.size(); ++row) {
      const bool is_spilled = row >= row_registers_.size();
      code_.mov(is_spilled ? rax : row_registers_[row], ptr[rsi + rows_[row].pointer * sizeof(intptr_t)]);
      if (is_spilled) code_.mov(Spilled(row), rax);
    }
  }

  void Leave() {
    code_.add(rsp, StackBytes());
    for (const Reg64& saved : std::views::reverse(SavedRegisters())) code_.pop(saved);
    code_.vzeroupper();
    code_.ret();
  }

  // Several banks go on while they are all full; one bank goes on to the end of the row.
  void EmitColumns(int banks) {
    const int step = banks * vectors_.lanes();
    Xbyak::Label again;
    Xbyak::Label done;
    code_.L(again);
    code_.mov(rsi, columns_);
    code_.sub(rsi, column_);
    code_.cmp(rsi, banks == 1 ? 1 : step);
    code_.jl(done);
    for (size_t i = 0; i < ops_.size(); ++i) {
      for (int bank = 0; bank < banks; ++bank) EmitOp(i, bank, banks == 1);
    }
    code_.add(column_, step);
    code_.jmp(again);
    code_.L(done);
  }

  RegExp Address(const TileOperand& operand, int bank) {
    const size_t row = FindRow(operand);
    if (row >= row_registers_.size()) code_.mov(rsi, Spilled(row));
    const RegExp start = (row < row_registers_.size() ? row_registers_[row] : rsi) + operand.offset;
    const int width = static_cast<int>(operand.column_stride);
    return width == 0 ? start : start + column_ * width + bank * vectors_.lanes() * width;
  }

  void EmitOp(size_t position, int bank, bool may_be_last) {
    const VectorOp& op = ops_[position];
    std::array<Ymm, 3> inputs;
    for (int i = 0; i < op.input_count; ++i) {
      const VectorOp::Input& input = op.inputs[i];
      inputs[i] = input.source == VectorOp::kInMemory ? vectors_.Register(i) : ValueOf(input.source, bank);
      if (input.source != VectorOp::kInMemory || (i == 1 && IsShift(op.op))) continue;
      if (input.memory.column_stride != 0) {
        vectors_.Load(inputs[i], Address(input.memory, bank), input.type);
      } else if (bank == 0) {
        vectors_.Broadcast(inputs[i], Address(input.memory, bank), input.type);
      }
    }
    const Ymm result = ValueOf(position, bank);
    vectors_.Apply(op, result, inputs);
    if (!op.output) return;
    if (may_be_last && !op.may_overrun) {
      vectors_.StoreBefore(Address(*op.output, bank), result, column_, columns_);
    } else {
      vectors_.Store(Address(*op.output, bank), result, op.type);
    }
  }

  // rax and rsi are for use within one op.
  static constexpr size_t kUnsavedRowRegisters = 4;
  const std::array<Reg64, 10> row_registers_ = {r8, r9, r10, r11, rbx, rbp, r12, r13, r14, r15};
  const Reg64 column_ = rcx;
  const Reg64 columns_ = rdx;
  const Reg64 rows_left_ = rdi;

  std::span<const VectorOp> ops_;
  Assembler code_;
  VectorOps vectors_;
  std::vector<Row> rows_;
  std::vector<int> slots_;  // Each op's register within a bank.
  int bank_size_ = 0;
};

}  // namespace

int VectorRunRegisters() { return VectorOps::RegisterCount() - kReservedRegisters; }

TileFunction CompileVectorRun(std::span<const VectorOp> ops, TileShape shape, TileSize largest, int lane_bytes,
                              CodeMemory& memory) {
  return RunEmitter(ops, lane_bytes).Emit(shape, largest, memory);
}

}  // namespace berth::cpu
