#pragma once

#include <array>
#include <map>

#include "backends/cpu/machine_code/assembler_x86.h"
#include "backends/cpu/machine_code/vector_run.h"

namespace berth::cpu {

// Single vector ops in AVX2 or AVX-512. In a register, a bool is a lane of all ones or all zeros, and a narrow
// type's bits are extended to fill a 32-bit lane. Only f16 stays packed, in the lower half of a register.
//
// It uses rax, k1, k2 and the last vector register for itself.
class VectorOps {
 public:
  VectorOps(Xbyak::CodeGenerator& code, int lane_bytes);

  static int RegisterCount();
  int lanes() const { return (is_avx512_ ? 64 : 32) / lane_bytes_; }
  Xbyak::Ymm Register(int number) const;

  void Load(const Xbyak::Ymm& to, const Xbyak::RegExp& from, ElementType type);
  void Broadcast(const Xbyak::Ymm& to, const Xbyak::RegExp& from, ElementType type);
  void Store(const Xbyak::RegExp& to, const Xbyak::Ymm& value, ElementType type);

  // Writes the lanes that are before `end`, of a wide value whose first lane is at `position`.
  void StoreBefore(const Xbyak::RegExp& to, const Xbyak::Ymm& value, const Xbyak::Reg64& position,
                   const Xbyak::Reg64& end);

  // `result` differs from the inputs, which keep their values.
  void Apply(const VectorOp& op, const Xbyak::Ymm& result, const std::array<Xbyak::Ymm, 3>& inputs);

  // Comes after the last instruction.
  void EmitConstants();

 private:
  using Binary = void (Xbyak::CodeGenerator::*)(const Xbyak::Xmm&, const Xbyak::Operand&, const Xbyak::Operand&);

  void Emit(Binary for_32, Binary for_64, const Xbyak::Ymm& result, const Xbyak::Ymm& a, const Xbyak::Ymm& b);
  void SetEachLane(const Xbyak::Ymm& to, uint64_t bits);
  void Negate(const Xbyak::Ymm& result, const Xbyak::Ymm& a);
  void Truncate(const Xbyak::Ymm& result, const Xbyak::Ymm& a, ElementType type);
  Xbyak::Xmm HalfOf(const Xbyak::Ymm& vector) const;
  Xbyak::Xmm PackWords(const Xbyak::Ymm& value, ElementType type);
  void StoreNarrow(const Xbyak::RegExp& to, const Xbyak::Ymm& value, ElementType type);
  void Convert(ElementType from, ElementType to, const Xbyak::Ymm& result, const Xbyak::Ymm& a);
  void RoundToBfloat16(const Xbyak::Ymm& result, const Xbyak::Ymm& a);
  void MaskToLanes(const Xbyak::Ymm& result);
  void CompareFloats(const Xbyak::Ymm& result, const Xbyak::Ymm& a, const Xbyak::Ymm& b, Predicate predicate);
  void CompareIntegers(const VectorOp& op, const Xbyak::Ymm& result, const Xbyak::Ymm& a, const Xbyak::Ymm& b);
  void FloatExtreme(const VectorOp& op, const Xbyak::Ymm& result, const Xbyak::Ymm& a, const Xbyak::Ymm& b);
  void ApplyToFloats(const VectorOp& op, const Xbyak::Ymm& result, const std::array<Xbyak::Ymm, 3>& inputs);
  void ApplyToIntegers(const VectorOp& op, const Xbyak::Ymm& result, const Xbyak::Ymm& a, const Xbyak::Ymm& b);
  void Bitwise(OpKind op, const Xbyak::Ymm& result, const Xbyak::Ymm& a, const Xbyak::Ymm& b);
  void Shift(OpKind op, const Xbyak::Ymm& result, const Xbyak::Ymm& a, int count);

  Xbyak::CodeGenerator& code_;
  const bool is_avx512_;
  const int lane_bytes_;
  const bool is_64_;
  const Xbyak::Ymm spare_;
  std::map<uint64_t, Xbyak::Label> constants_;
};

}  // namespace berth::cpu
