#include "backends/cpu/machine_code/registers_x86.h"

#include <algorithm>

namespace berth::cpu {

using Xbyak::Operand;
using Xbyak::Reg64;
using Xbyak::Xmm;
using Xbyak::util::qword;
using Xbyak::util::rax;
using Xbyak::util::rsp;

Registers::Registers(Xbyak::CodeGenerator& code, std::span<const ScalarOp> ops)
    : code_(code), ops_(ops), states_(ops.size()) {
  for (const int number : {Operand::RSI, Operand::RDI, Operand::R8, Operand::R9, Operand::R10, Operand::R11}) {
    general_.push_back({number, false});
  }
  for (const int number : {Operand::R12, Operand::R13, Operand::R14, Operand::R15}) general_.push_back({number, true});
  constexpr int kFloatRegisters = 14;
  for (int number = 0; number < kFloatRegisters; ++number) floating_.push_back({number, false});

  for (NodeId id = 0; id < std::ssize(ops); ++id) {
    states_[id].last_use = id;
    for (const NodeId input : ops[id].inputs) {
      if (input != kNoNode) states_[input].last_use = id;
    }
  }
}

void Registers::EndOp() {
  for (const NodeId input : ops_[now_].inputs) {
    if (input != kNoNode && states_[input].last_use == now_) Release(input);
  }
  if (states_[now_].last_use == now_) Release(now_);
}

int Registers::Use(NodeId id) {
  if (states_[id].in_register == nullptr) Reload(id, Claim(id).number);
  states_[id].in_register->last_touch = now_;
  return states_[id].in_register->number;
}

int Registers::Define() { return Claim(now_).number; }

void Registers::SaveForCall() {
  for (std::vector<Register>* file : {&general_, &floating_}) {
    for (Register& candidate : *file) {
      if (!candidate.survives_calls) Evict(candidate);
    }
  }
}

Registers::Register& Registers::Claim(NodeId id) {
  Register& oldest =
      *std::ranges::min_element(IsFloat(ops_[id].type) ? floating_ : general_, {}, &Register::last_touch);
  Evict(oldest);
  oldest.value = id;
  oldest.last_touch = now_;
  states_[id].in_register = &oldest;
  return oldest;
}

// A constant is made again rather than saved.
void Registers::Evict(Register& evicted) {
  const NodeId id = std::exchange(evicted.value, kNoNode);
  evicted.last_touch = kNoNode;
  if (id == kNoNode) return;
  State& state = states_[id];
  state.in_register = nullptr;
  if (state.slot != kNone || ops_[id].kind == NodeKind::kConstant) return;

  if (free_slots_.empty()) free_slots_.push_back(slot_count_++);
  state.slot = free_slots_.back();
  free_slots_.pop_back();
  if (IsFloat(ops_[id].type)) {
    code_.vmovsd(qword[rsp + state.slot * kSlotBytes], Xmm(evicted.number));
  } else {
    code_.mov(qword[rsp + state.slot * kSlotBytes], Reg64(evicted.number));
  }
}

void Registers::Release(NodeId id) {
  State& state = states_[id];
  if (state.in_register != nullptr) state.in_register->value = state.in_register->last_touch = kNoNode;
  if (state.slot != kNone) free_slots_.push_back(state.slot);
  state.in_register = nullptr;
  state.slot = kNone;
}

void Registers::Reload(NodeId id, int number) {
  const bool is_float = IsFloat(ops_[id].type);
  if (ops_[id].kind == NodeKind::kConstant) {
    code_.mov(is_float ? rax : Reg64(number), ops_[id].constant.bits());
    if (is_float) code_.vmovq(Xmm(number), rax);
  } else if (is_float) {
    code_.vmovsd(Xmm(number), qword[rsp + states_[id].slot * kSlotBytes]);
  } else {
    code_.mov(Reg64(number), qword[rsp + states_[id].slot * kSlotBytes]);
  }
}

}  // namespace berth::cpu
