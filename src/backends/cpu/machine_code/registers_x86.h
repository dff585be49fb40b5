#pragma once

#include <xbyak/xbyak.h>

#include <span>
#include <vector>

#include "backends/cpu/machine_code/scalarizer.h"

namespace berth::cpu {

// Keeps the values of a straight line of ops in registers: floats in xmm registers, and the rest in general ones.
// When there are too few, the value that was used longest ago goes to the stack.
//
// It leaves alone rax, rcx, rdx, xmm14 and xmm15, which are for use within one op, and rbx and rbp.
class Registers {
 public:
  Registers(Xbyak::CodeGenerator& code, std::span<const ScalarOp> ops);

  // Between these two, the registers that Use() and Define() return stay as they are, and all differ.
  void BeginOp(NodeId id) { now_ = id; }
  void EndOp();

  // The number of a register that holds the value.
  int Use(NodeId id);
  // The number of a register for the current op's result.
  int Define();
  // Before a call: moves what is still needed out of the registers that the callee may change. They hold their values
  // until then.
  void SaveForCall();

  // How much stack, from rsp up, the code uses.
  int stack_bytes() const { return slot_count_ * kSlotBytes; }

 private:
  static constexpr int kSlotBytes = 8;
  static constexpr int kNone = -1;

  struct Register {
    int number;
    bool survives_calls;
    NodeId value = kNoNode;
    NodeId last_touch = kNoNode;
  };
  struct State {
    Register* in_register = nullptr;
    int slot = kNone;
    NodeId last_use = kNoNode;
  };

  Register& Claim(NodeId id);
  void Evict(Register& evicted);
  void Release(NodeId id);
  void Reload(NodeId id, int number);

  Xbyak::CodeGenerator& code_;
  std::span<const ScalarOp> ops_;
  std::vector<State> states_;
  std::vector<Register> general_;
  std::vector<Register> floating_;
  std::vector<int> free_slots_;
  int slot_count_ = 1;  // The first holds the address of the run's cancellation flag.
  NodeId now_ = 0;
};

}  // namespace berth::cpu
