// Common ops become an instruction or a few. The rest call the functions that define them.
#include "backends/cpu/machine_code/emitter_x86.h"

#include "backends/cpu/machine_code/assembler_x86.h"
#include "backends/cpu/machine_code/registers_x86.h"
#include "backends/cpu/tiles/scalar_loops.h"
#include "compile/core/scalar_ops.h"

namespace berth::cpu {
namespace {

using enum OpKind;
using enum ElementType;
using namespace Xbyak::util;  // NOLINT(google-build-using-namespace): the names of the registers.
using Xbyak::CodeGenerator;
using Xbyak::Reg32e;
using Xbyak::Reg64;
using Xbyak::Xmm;

using FloatInstruction = void (CodeGenerator::*)(const Xmm&, const Xbyak::Operand&, const Xbyak::Operand&);

class Emitter {
 public:
  Emitter(CodeGenerator& code, std::span<const ScalarOp> ops) : code_(code), ops_(ops), registers_(code, ops) {}

  int EmitAll() {
    for (NodeId id = 0; id < std::ssize(ops_); ++id) {
      op_ = &ops_[id];
      registers_.BeginOp(id);
      if (op_->kind == NodeKind::kLoad) EmitLoad();
      if (op_->kind == NodeKind::kStore) EmitStore();
      if (op_->kind == NodeKind::kApply) EmitApply();
      registers_.EndOp();
    }
    return registers_.stack_bytes();
  }

 private:
  // A bool or a 32-bit integer is in the low half of its register.
  static Reg32e Sized(int number, ElementType type) { return Reg32e(number, ByteWidth(type) == 8 ? 64 : 32); }

  ElementType InputType(int i) const { return ops_[op_->inputs[i]].type; }
  Reg32e Integer(int i) { return Sized(registers_.Use(op_->inputs[i]), InputType(i)); }
  Xmm Float(int i) { return Xmm(registers_.Use(op_->inputs[i])); }
  Reg32e IntegerResult() { return Sized(registers_.Define(), op_->type); }
  Xmm FloatResult() { return Xmm(registers_.Define()); }

  // Puts the op's dynamic offset in rcx.
  void LoadOffset() {
    const int input = op_->kind == NodeKind::kStore ? 1 : 0;
    const Reg32e offset = Integer(input);
    InputType(input) == kI32 ? code_.movsxd(rcx, offset) : code_.mov(rcx, offset);
  }

  Xbyak::RegExp Memory() {
    const Xbyak::RegExp address = AddressOf(code_, op_->place);
    return op_->dynamic_offset() == kNoNode ? address : address + rcx * ByteWidth(op_->type);
  }

  void EmitLoad() {
    if (op_->dynamic_offset() != kNoNode) LoadOffset();
    const int result = registers_.Define();
    const Xbyak::RegExp memory = Memory();
    if (op_->type == kF32) return code_.vmovss(Xmm(result), ptr[memory]);
    if (op_->type == kF64) return code_.vmovsd(Xmm(result), ptr[memory]);
    if (op_->type == kBool) return code_.movzx(Sized(result, kBool), byte[memory]);
    code_.mov(Sized(result, op_->type), ptr[memory]);
  }

  void EmitStore() {
    const int value = registers_.Use(op_->inputs[0]);
    Xbyak::Label skip;
    if (op_->dynamic_offset() != kNoNode) {
      LoadOffset();
      code_.test(rcx, rcx);
      code_.js(skip);
    }
    const Xbyak::RegExp memory = Memory();
    if (op_->type == kF32) code_.vmovss(ptr[memory], Xmm(value));
    if (op_->type == kF64) code_.vmovsd(ptr[memory], Xmm(value));
    if (op_->type == kBool) code_.mov(ptr[memory], Reg64(value).cvt8());
    if (IsInteger(op_->type)) code_.mov(ptr[memory], Sized(value, op_->type));
    if (op_->dynamic_offset() != kNoNode) code_.L(skip);
  }

  void EmitApply() {
    if (op_->op == kSelect) return EmitSelect();
    if (op_->op == kBitcastConvert) return EmitBitcast();
    if (op_->op == kConvert) return EmitConvert();
    if (IsComparison(op_->op)) return IsFloat(InputType(0)) ? EmitFloatComparison() : EmitIntegerComparison();
    const bool is_done = IsFloat(op_->type) ? EmitFloatOp() : EmitIntegerOp();
    if (!is_done) EmitCall(ErasedScalarFunction(op_->op, op_->type));
  }

  void EmitSelect() {
    const Reg32e condition = Integer(0);
    if (IsFloat(op_->type)) {
      const Xmm if_true = Float(1);
      const Xmm if_false = Float(2);
      code_.mov(eax, condition);
      code_.neg(rax);
      code_.vmovq(xmm15, rax);
      return code_.vblendvpd(FloatResult(), if_false, if_true, xmm15);
    }
    const Reg32e if_true = Integer(1);
    const Reg32e if_false = Integer(2);
    const Reg32e result = IntegerResult();
    code_.mov(result, if_false);
    code_.test(condition, condition);
    code_.cmovnz(result, if_true);
  }

  void EmitBitcast() {
    const int from = registers_.Use(op_->inputs[0]);
    const int to = registers_.Define();
    if (IsFloat(op_->type)) return code_.vmovq(Xmm(to), Reg64(from));
    IsFloat(InputType(0)) ? code_.vmovq(Reg64(to), Xmm(from)) : code_.mov(Reg64(to), Reg64(from));
  }

  void EmitConvert() {
    const ElementType from = InputType(0);
    const ElementType to = op_->type;
    if (IsFloat(from) && IsFloat(to)) {
      const Xmm value = Float(0);
      return to == kF64 ? code_.vcvtss2sd(FloatResult(), value, value) : code_.vcvtsd2ss(FloatResult(), value, value);
    }
    if (!IsFloat(from) && !IsFloat(to)) {
      const Reg32e value = Integer(0);
      const int result = registers_.Define();
      return from == kI32 ? code_.movsxd(Reg64(result), value) : code_.mov(Sized(result, from), value);
    }
    if (IsSigned(from)) {
      const Reg32e value = Integer(0);
      const Xmm result = FloatResult();
      code_.vxorps(result, result, result);
      return to == kF64 ? code_.vcvtsi2sd(result, result, value) : code_.vcvtsi2ss(result, result, value);
    }
    EmitCall(WithWideType(from, [&]<typename From>(From) {
      return WithWideType(to, []<typename To>(To) { return reinterpret_cast<void (*)()>(&ConvertScalar<To, From>); });
    }));
  }

  void Compare(const Xmm& mask, const Xmm& a, const Xmm& b, Predicate predicate) {
    InputType(0) == kF64 ? code_.vcmpsd(mask, a, b, predicate) : code_.vcmpss(mask, a, b, predicate);
  }

  void EmitFloatComparison() {
    const Xmm a = Float(0);
    const Xmm b = Float(1);
    const Reg32e result = IntegerResult();
    Compare(xmm15, a, b, PredicateOf(op_->op));
    code_.vmovd(result.cvt32(), xmm15);
    code_.and_(result, 1);
  }

  void EmitIntegerComparison() {
    const Reg32e a = Integer(0);
    const Reg32e b = Integer(1);
    const Reg32e result = IntegerResult();
    const bool is_signed = IsSigned(InputType(0));
    code_.cmp(a, b);
    if (op_->op == kEqual) code_.sete(al);
    if (op_->op == kNotEqual) code_.setne(al);
    if (op_->op == kLess) is_signed ? code_.setl(al) : code_.setb(al);
    if (op_->op == kLessEqual) is_signed ? code_.setle(al) : code_.setbe(al);
    code_.movzx(result, al);
  }

  void Arithmetic(FloatInstruction for_f32, FloatInstruction for_f64, const Xmm& result, const Xmm& a, const Xmm& b) {
    (code_.*(op_->type == kF64 ? for_f64 : for_f32))(result, a, b);
  }

  void Binary(FloatInstruction for_f32, FloatInstruction for_f64) {
    const Xmm a = Float(0);
    const Xmm b = Float(1);
    Arithmetic(for_f32, for_f64, FloatResult(), a, b);
  }

  // As in the vector loops: both orders settle the sign of a zero, and the mask of an unordered pair is a NaN.
  void Extreme(FloatInstruction for_f32, FloatInstruction for_f64) {
    const Xmm a = Float(0);
    const Xmm b = Float(1);
    const Xmm result = FloatResult();
    Arithmetic(for_f32, for_f64, result, a, b);
    Arithmetic(for_f32, for_f64, xmm14, b, a);
    Compare(xmm15, a, b, kIsUnordered);
    op_->op == kMaximum ? code_.vandps(result, result, xmm14) : code_.vorps(result, result, xmm14);
    code_.vorps(result, result, xmm15);
  }

  void LoadToXmm15(double number) {
    code_.mov(rax, Scalar::FromDouble(op_->type, number).bits());
    code_.vmovq(xmm15, rax);
  }

  void Unary() {
    const bool is_double = op_->type == kF64;
    const Xmm a = Float(0);
    const Xmm result = FloatResult();
    if (op_->op == kAbs || op_->op == kNegate) {
      LoadToXmm15(-0.0);
      return op_->op == kAbs ? code_.vandnps(result, xmm15, a) : code_.vxorps(result, xmm15, a);
    }
    if (op_->op == kSqrt || op_->op == kRsqrt) {
      is_double ? code_.vsqrtsd(result, a, a) : code_.vsqrtss(result, a, a);
      if (op_->op == kSqrt) return;
      LoadToXmm15(1);
      return Arithmetic(&CodeGenerator::vdivss, &CodeGenerator::vdivsd, result, xmm15, result);
    }
    const Rounding mode = RoundingOf(op_->op);
    is_double ? code_.vroundsd(result, a, a, mode) : code_.vroundss(result, a, a, mode);
  }

  void MultiplyAdd() {
    const Xmm a = Float(0);
    const Xmm b = Float(1);
    const Xmm c = Float(2);
    const Xmm result = FloatResult();
    code_.vmovaps(result, c);
    op_->type == kF64 ? code_.vfmadd231sd(result, a, b) : code_.vfmadd231ss(result, a, b);
  }

  bool EmitFloatOp() {
    // clang-format off
    switch (op_->op) {
      case kAdd:              Binary(&CodeGenerator::vaddss, &CodeGenerator::vaddsd); return true;
      case kSubtract:         Binary(&CodeGenerator::vsubss, &CodeGenerator::vsubsd); return true;
      case kMultiply:         Binary(&CodeGenerator::vmulss, &CodeGenerator::vmulsd); return true;
      case kDivide:           Binary(&CodeGenerator::vdivss, &CodeGenerator::vdivsd); return true;
      case kMaximum:          Extreme(&CodeGenerator::vmaxss, &CodeGenerator::vmaxsd); return true;
      case kMinimum:          Extreme(&CodeGenerator::vminss, &CodeGenerator::vminsd); return true;
      case kMultiplyAdd:      MultiplyAdd(); return true;
      case kAbs:
      case kCeil:
      case kFloor:
      case kNegate:
      case kRoundNearestEven:
      case kRsqrt:
      case kSqrt:             Unary(); return true;
      default:                return false;
    }
    // clang-format on
  }

  bool EmitIntegerOp() {
    const OpKind op = op_->op;
    if (op_->inputs[1] == kNoNode) return false;
    const ScalarOp& second = ops_[op_->inputs[1]];
    const bool is_shift = IsShift(op);
    // The hardware takes a count modulo the width, so only one that is known to be in range can be left to it.
    const bool has_plain_count = second.kind == NodeKind::kConstant && second.constant.bits() < BitWidth(op_->type);
    if (is_shift ? !has_plain_count : !HasTrait(op, kCommutative) && op != kSubtract) return false;

    const Reg32e a = Integer(0);
    const Reg32e b = is_shift ? a : Integer(1);
    const int count = static_cast<int>(second.constant.bits());
    const Reg32e result = IntegerResult();
    code_.mov(result, a);
    if (op == kMinimum || op == kMaximum) code_.cmp(a, b);
    // clang-format off
    switch (op) {
      case kAdd:                  code_.add(result, b); break;
      case kSubtract:             code_.sub(result, b); break;
      case kMultiply:             code_.imul(result, b); break;
      case kAnd:                  code_.and_(result, b); break;
      case kOr:                   code_.or_(result, b); break;
      case kXor:                  code_.xor_(result, b); break;
      case kMinimum:              IsSigned(op_->type) ? code_.cmovg(result, b) : code_.cmova(result, b); break;
      case kMaximum:              IsSigned(op_->type) ? code_.cmovl(result, b) : code_.cmovb(result, b); break;
      case kShiftLeft:            code_.shl(result, count); break;
      case kShiftRightLogical:    code_.shr(result, count); break;
      case kShiftRightArithmetic: code_.sar(result, count); break;
      default:                    code_.rol(result, count); break;
    }
    // clang-format on
    return true;
  }

  // With one or two operands of one type. They pass through spare registers, since each may be in the other's.
  void EmitCall(void (*function)()) {
    const int first = registers_.Use(op_->inputs[0]);
    const int second = op_->inputs[1] == kNoNode ? first : registers_.Use(op_->inputs[1]);
    registers_.SaveForCall();
    if (IsFloat(InputType(0))) {
      code_.vmovaps(xmm15, Xmm(second));
      code_.vmovaps(xmm0, Xmm(first));
      code_.vmovaps(xmm1, xmm15);
    } else {
      code_.mov(rcx, Reg64(second));
      code_.mov(rdi, Reg64(first));
      code_.mov(rsi, rcx);
    }
    code_.mov(rax, reinterpret_cast<uint64_t>(function));
    code_.call(rax);
    IsFloat(op_->type) ? code_.vmovaps(FloatResult(), xmm0) : code_.mov(Reg64(registers_.Define()), rax);
  }

  CodeGenerator& code_;
  std::span<const ScalarOp> ops_;
  Registers registers_;
  const ScalarOp* op_ = nullptr;
};

}  // namespace

Xbyak::RegExp AddressOf(CodeGenerator& code, const Place& place) {
  if (place.base == Program::kArenaBase) return rbp + place.offset;
  code.mov(rax, ptr[rbx + place.base * sizeof(std::byte*)]);
  return rax + place.offset;
}

int EmitScalarOps(CodeGenerator& code, std::span<const ScalarOp> ops) { return Emitter(code, ops).EmitAll(); }

}  // namespace berth::cpu
