#pragma once

#include <array>

#include "backends/cpu/machine_code/assembler_x86.h"
#include "backends/cpu/machine_code/vector_run.h"

namespace berth::cpu {

// Single vector ops in AVX2 or AVX-512. In a register, a bool is a lane of all ones or all zeros.
//
// It uses rax, k2 and the last vector register for itself.
class VectorOps {
 public:
  VectorOps(Xbyak::CodeGenerator& code, int lane_bytes);

  static int RegisterCount();
  int lanes() const { return (is_avx512_ ? 64 : 32) / lane_bytes_; }
  Xbyak::Ymm Register(int number) const;

  void Load(const Xbyak::Ymm& to, const Xbyak::RegExp& from, ElementType type);
  void Broadcast(const Xbyak::Ymm& to, const Xbyak::RegExp& from, ElementType type);
  void Store(const Xbyak::RegExp& to, const Xbyak::Ymm& value, ElementType type);

  // Sets up StoreMasked to write the first `count` lanes, or all if that is more. On AVX2 it keeps that in `mask`.
  void SetMask(const Xbyak::Reg64& count, const Xbyak::Ymm& mask);
  void StoreMasked(const Xbyak::RegExp& to, const Xbyak::Ymm& value, const Xbyak::Ymm& mask);

  // `result` differs from the inputs, which keep their values.
  void Apply(const VectorOp& op, const Xbyak::Ymm& result, const std::array<Xbyak::Ymm, 3>& inputs);

 private:
  using Binary = void (Xbyak::CodeGenerator::*)(const Xbyak::Xmm&, const Xbyak::Operand&, const Xbyak::Operand&);

  void Emit(Binary for_32, Binary for_64, const Xbyak::Ymm& result, const Xbyak::Ymm& a, const Xbyak::Ymm& b);
  void SetEachLane(const Xbyak::Ymm& to, uint64_t bits);
  void Negate(const Xbyak::Ymm& result, const Xbyak::Ymm& a);
  void MaskToLanes(const Xbyak::Ymm& result);
  void CompareFloats(const Xbyak::Ymm& result, const Xbyak::Ymm& a, const Xbyak::Ymm& b, Predicate predicate);
  void CompareIntegers(const VectorOp& op, const Xbyak::Ymm& result, const Xbyak::Ymm& a, const Xbyak::Ymm& b);
  void FloatExtreme(const VectorOp& op, const Xbyak::Ymm& result, const Xbyak::Ymm& a, const Xbyak::Ymm& b);
  void ApplyToFloats(const VectorOp& op, const Xbyak::Ymm& result, const std::array<Xbyak::Ymm, 3>& inputs);
  void ApplyToIntegers(const VectorOp& op, const Xbyak::Ymm& result, const Xbyak::Ymm& a, const Xbyak::Ymm& b);
  void Shift(OpKind op, const Xbyak::Ymm& result, const Xbyak::Ymm& a, int count);

  Xbyak::CodeGenerator& code_;
  const bool is_avx512_;
  const int lane_bytes_;
  const bool is_64_;
  const Xbyak::Ymm spare_;
};

}  // namespace berth::cpu
