#include "backends/cpu/machine_code/vector_ops_x86.h"

#include "backends/cpu/instruction_set.h"
#include "compile/core/scalar_ops.h"

namespace berth::cpu {
namespace {

using enum OpKind;
using enum ElementType;
using namespace Xbyak::util;  // NOLINT(google-build-using-namespace): the names of the registers.
using Xbyak::RegExp;
using Xbyak::Xmm;
using Xbyak::Ymm;
using Code = Xbyak::CodeGenerator;

bool HasAvx512() { return ChosenInstructionSet() == InstructionSet::kAvx512; }

bool FitsFloats(OpKind op) {
  return op == kAbs || op == kAdd || op == kCeil || op == kDivide || op == kFloor || op == kMaximum || op == kMinimum ||
         op == kMultiply || op == kMultiplyAdd || op == kNegate || op == kRoundNearestEven || op == kRsqrt ||
         op == kSqrt || op == kSubtract || IsComparison(op);
}

bool FitsIntegers(const VectorOp& op) {
  const ElementType type = op.inputs[0].type;
  // AVX2 has few ops on 64-bit integers.
  const bool has_all_ops = HasAvx512() || BitWidth(type) == 32;
  if (IsShift(op.op)) {
    const std::optional<Scalar>& count = op.inputs[1].constant;
    return count && count->bits() < BitWidth(type) && (has_all_ops || op.op != kShiftRightArithmetic);
  }
  if (op.op == kMultiply || op.op == kMinimum || op.op == kMaximum || IsComparison(op.op)) return has_all_ops;
  return op.op == kAdd || op.op == kSubtract || op.op == kNegate || op.op == kAnd || op.op == kOr || op.op == kXor;
}

// The narrow types that a run of 32-bit lanes can hold.
bool FitsLane(ElementType type) {
  return type == kI8 || type == kU8 || type == kI16 || type == kU16 || type == kBF16 || type == kF16;
}

bool FitsConversion(ElementType from, ElementType to) {
  if (FitsLane(from)) return to == WideType(from);
  if (FitsLane(to)) return from == WideType(to);
  return (from == kBool && to == kI32) || (from == kI32 && to == kF32);
}

}  // namespace

bool FitsVectorRun(const VectorOp& op) {
  if (ChosenInstructionSet() == InstructionSet::kBaseline) return false;
  const ElementType type = op.inputs[op.input_count - 1].type;
  if (op.op == kConvert) return FitsConversion(type, op.type);
  if (type != kBool && !IsWide(type)) return op.op == kSelect && FitsLane(type) && type != kF16;
  if (op.op == kSelect) return true;
  return IsFloat(type) ? FitsFloats(op.op) : FitsIntegers(op);
}

VectorOps::VectorOps(Code& code, int lane_bytes)
    : code_(code),
      is_avx512_(HasAvx512()),
      lane_bytes_(lane_bytes),
      is_64_(lane_bytes == 8),
      spare_(Register(RegisterCount())) {}

int VectorOps::RegisterCount() { return HasAvx512() ? 31 : 15; }

Ymm VectorOps::Register(int number) const { return is_avx512_ ? Ymm(number, Xbyak::Operand::ZMM, 512) : Ymm(number); }

void VectorOps::Emit(Binary for_32, Binary for_64, const Ymm& result, const Ymm& a, const Ymm& b) {
  (code_.*(is_64_ ? for_64 : for_32))(result, a, b);
}

// A broadcast from memory takes no arithmetic unit.
void VectorOps::SetEachLane(const Ymm& to, uint64_t bits) {
  const Xbyak::Address constant = ptr[rip + constants_[bits]];
  is_64_ ? code_.vpbroadcastq(to, constant) : code_.vpbroadcastd(to, constant);
}

void VectorOps::EmitConstants() {
  for (auto& [bits, label] : constants_) {
    code_.L(label);
    code_.dq(bits);
  }
}

void VectorOps::Negate(const Ymm& result, const Ymm& a) {
  code_.vxorps(spare_, spare_, spare_);
  is_64_ ? code_.vpsubq(result, spare_, a) : code_.vpsubd(result, spare_, a);
}

void VectorOps::Load(const Ymm& to, const RegExp& from, ElementType type) {
  if (IsWide(type)) return code_.vmovups(to, ptr[from]);
  if (type == kF16) return code_.vmovups(HalfOf(to), ptr[from]);
  if (type == kI8) return code_.vpmovsxbd(to, ptr[from]);
  if (type == kU8) return code_.vpmovzxbd(to, ptr[from]);
  if (type == kI16) return code_.vpmovsxwd(to, ptr[from]);
  if (type != kBool) return code_.vpmovzxwd(to, ptr[from]);
  is_64_ ? code_.vpmovzxbq(to, ptr[from]) : code_.vpmovzxbd(to, ptr[from]);
  Negate(to, to);
}

void VectorOps::Broadcast(const Ymm& to, const RegExp& from, ElementType type) {
  if (IsWide(type)) return is_64_ ? code_.vpbroadcastq(to, ptr[from]) : code_.vpbroadcastd(to, ptr[from]);
  ByteWidth(type) == 1 ? code_.vpbroadcastb(to, ptr[from]) : code_.vpbroadcastw(to, ptr[from]);
  if (type == kF16) return;
  if (type != kBool) return Truncate(to, to, type);
  code_.vxorps(spare_, spare_, spare_);
  code_.vpsubb(to, spare_, to);
}

void VectorOps::Truncate(const Ymm& result, const Ymm& a, ElementType type) {
  const int unused_bits = 32 - BitWidth(type);
  code_.vpslld(result, a, unused_bits);
  IsSigned(type) ? code_.vpsrad(result, result, unused_bits) : code_.vpsrld(result, result, unused_bits);
}

Xmm VectorOps::HalfOf(const Ymm& vector) const { return is_avx512_ ? Ymm(vector.getIdx()) : Xmm(vector.getIdx()); }

// The packing instructions saturate, which changes no value that is within the range of its type.
Xmm VectorOps::PackWords(const Ymm& value, ElementType type) {
  const Xmm words = HalfOf(spare_);
  if (is_avx512_) {
    code_.vpmovdw(words, value);
    return words;
  }
  code_.vextracti128(words, value, 1);
  IsSigned(type) ? code_.vpackssdw(words, HalfOf(value), words) : code_.vpackusdw(words, HalfOf(value), words);
  return words;
}

void VectorOps::StoreNarrow(const RegExp& to, const Ymm& value, ElementType type) {
  if (type == kF16) return code_.vmovups(ptr[to], HalfOf(value));
  if (ByteWidth(type) == 2) return code_.vmovups(ptr[to], PackWords(value, type));
  if (is_avx512_) return code_.vpmovdb(ptr[to], value);
  const Xmm bytes = PackWords(value, type);
  IsSigned(type) ? code_.vpacksswb(bytes, bytes, bytes) : code_.vpackuswb(bytes, bytes, bytes);
  code_.vmovq(ptr[to], bytes);
}

void VectorOps::Store(const RegExp& to, const Ymm& value, ElementType type) {
  if (IsWide(type)) return code_.vmovups(ptr[to], value);
  if (type != kBool) return StoreNarrow(to, value, type);
  const Xmm bytes(spare_.getIdx());
  if (is_avx512_) {
    is_64_ ? code_.vpmovqb(bytes, value) : code_.vpmovdb(bytes, value);
  } else {
    code_.vextracti128(bytes, value, 1);
    code_.vpackssdw(bytes, Xmm(value.getIdx()), bytes);
    code_.vpacksswb(bytes, bytes, bytes);
    if (is_64_) code_.vpacksswb(bytes, bytes, bytes);
  }
  code_.vpabsb(bytes, bytes);
  if (lanes() == 16) return code_.vmovups(ptr[to], bytes);
  lanes() == 8 ? code_.vmovq(ptr[to], bytes) : code_.vmovd(ptr[to], bytes);
}

// AVX2's masked store is slow on AMD's cores, so a whole vector does without it.
void VectorOps::StoreBefore(const RegExp& to, const Ymm& value, const Xbyak::Reg64& position, const Xbyak::Reg64& end) {
  Xbyak::Label partly;
  Xbyak::Label done;
  code_.mov(rax, end);
  code_.sub(rax, position);
  code_.cmp(rax, lanes());
  code_.jl(partly);
  code_.vmovups(ptr[to], value);
  code_.jmp(done);

  // The mask has ones in the 32-bit lanes whose numbers are less than rax.
  static constexpr std::array<int32_t, 16> kLaneNumbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  code_.L(partly);
  if (is_64_) code_.add(eax, eax);
  code_.vmovd(Xmm(spare_.getIdx()), eax);
  code_.vpbroadcastd(spare_, Xmm(spare_.getIdx()));
  code_.mov(rax, reinterpret_cast<uint64_t>(kLaneNumbers.data()));
  if (is_avx512_) {
    code_.vpcmpgtd(k1, spare_, ptr[rax]);
    code_.vmovups(ptr[to] | k1, value);
  } else {
    code_.vpcmpgtd(spare_, spare_, ptr[rax]);
    code_.vmaskmovps(ptr[to], spare_, value);
  }
  code_.L(done);
}

void VectorOps::Apply(const VectorOp& op, const Ymm& result, const std::array<Ymm, 3>& inputs) {
  const auto& [a, b, c] = inputs;
  if (op.op == kSelect && is_avx512_) {
    constexpr uint8_t kFirstChoosesSecondOrThird = 0xCA;
    code_.vmovaps(result, a);
    return code_.vpternlogd(result, b, c, kFirstChoosesSecondOrThird);
  }
  if (op.op == kSelect) return code_.vblendvps(result, c, b, a);
  if (op.op == kConvert) return Convert(op.inputs[0].type, op.type, result, a);
  IsFloat(op.inputs[0].type) ? ApplyToFloats(op, result, inputs) : ApplyToIntegers(op, result, a, b);
}

void VectorOps::Convert(ElementType from, ElementType to, const Ymm& result, const Ymm& a) {
  if (from == kBool) return code_.vpabsd(result, a);
  if (from == kBF16) return code_.vpslld(result, a, 16);
  if (from == kF16) return code_.vcvtph2ps(result, HalfOf(a));
  if (to == kBF16) return RoundToBfloat16(result, a);
  if (to == kF16) return code_.vcvtps2ph(HalfOf(result), a, kToNearest);
  if (to == kF32) return code_.vcvtdq2ps(result, a);
  IsWide(to) ? code_.vmovaps(result, a) : Truncate(result, a, to);
}

// Adds just under half of the last place, or half where that place is odd. A NaN is only made quiet.
void VectorOps::RoundToBfloat16(const Ymm& result, const Ymm& a) {
  code_.vpslld(result, a, 15);
  code_.vpsrld(result, result, 31);
  code_.vpaddd(result, result, a);
  SetEachLane(spare_, 0x7FFF);
  code_.vpaddd(result, result, spare_);
  CompareFloats(spare_, a, a, kIsUnordered);
  is_avx512_ ? code_.vmovaps(result | k2, a) : code_.vblendvps(result, result, a, spare_);
  code_.vpsrld(spare_, spare_, 31);
  code_.vpslld(spare_, spare_, 22);
  code_.vorps(result, result, spare_);
  code_.vpsrld(result, result, 16);
}

void VectorOps::MaskToLanes(const Ymm& result) { is_64_ ? code_.vpmovm2q(result, k2) : code_.vpmovm2d(result, k2); }

void VectorOps::CompareFloats(const Ymm& result, const Ymm& a, const Ymm& b, Predicate predicate) {
  if (!is_avx512_) return is_64_ ? code_.vcmppd(result, a, b, predicate) : code_.vcmpps(result, a, b, predicate);
  is_64_ ? code_.vcmppd(k2, a, b, predicate) : code_.vcmpps(k2, a, b, predicate);
  MaskToLanes(result);
}

void VectorOps::CompareIntegers(const VectorOp& op, const Ymm& result, const Ymm& a, const Ymm& b) {
  const bool is_signed = IsSigned(op.inputs[0].type);
  const Predicate predicate = PredicateOf(op.op);
  if (is_avx512_) {
    if (is_64_) is_signed ? code_.vpcmpq(k2, a, b, predicate) : code_.vpcmpuq(k2, a, b, predicate);
    if (!is_64_) is_signed ? code_.vpcmpd(k2, a, b, predicate) : code_.vpcmpud(k2, a, b, predicate);
    return MaskToLanes(result);
  }
  // AVX2 has equality: a <= b when a is the lesser, and a < b unless b is.
  const bool is_ordering = predicate == kIsLess || predicate == kIsLessEqual;
  if (is_ordering) is_signed ? code_.vpminsd(result, a, b) : code_.vpminud(result, a, b);
  code_.vpcmpeqd(result, is_ordering ? result : a, predicate == kIsLessEqual ? a : b);
  if (predicate == kIsLess || predicate == kIsNotEqual) {
    code_.vpcmpeqd(spare_, spare_, spare_);
    code_.vxorps(result, result, spare_);
  }
}

// The instructions give their second operand for a NaN and for two zeros. So both orders settle the sign of a zero, and
// the mask of an unordered pair is a NaN. Beside a constant that is neither, one instruction is enough.
void VectorOps::FloatExtreme(const VectorOp& op, const Ymm& result, const Ymm& a, const Ymm& b) {
  const bool is_maximum = op.op == kMaximum;
  const auto extreme = [&](const Ymm& to, const Ymm& first, const Ymm& second) {
    is_maximum ? Emit(&Code::vmaxps, &Code::vmaxpd, to, first, second)
               : Emit(&Code::vminps, &Code::vminpd, to, first, second);
  };
  const auto is_ordinary = [](const VectorOp::Input& input) {
    return input.constant && std::abs(input.constant->AsDouble()) >= std::numeric_limits<float>::min();
  };
  if (is_ordinary(op.inputs[0])) return extreme(result, a, b);
  extreme(result, b, a);
  if (is_ordinary(op.inputs[1])) return;
  extreme(spare_, a, b);
  is_maximum ? code_.vandps(result, result, spare_) : code_.vorps(result, result, spare_);
  CompareFloats(spare_, a, b, kIsUnordered);
  code_.vorps(result, result, spare_);
}

void VectorOps::ApplyToFloats(const VectorOp& op, const Ymm& result, const std::array<Ymm, 3>& inputs) {
  const auto& [a, b, c] = inputs;
  if (IsComparison(op.op)) return CompareFloats(result, a, b, PredicateOf(op.op));
  switch (op.op) {
    case kAdd:
      return Emit(&Code::vaddps, &Code::vaddpd, result, a, b);
    case kSubtract:
      return Emit(&Code::vsubps, &Code::vsubpd, result, a, b);
    case kMultiply:
      return Emit(&Code::vmulps, &Code::vmulpd, result, a, b);
    case kDivide:
      return Emit(&Code::vdivps, &Code::vdivpd, result, a, b);
    case kMaximum:
    case kMinimum:
      return FloatExtreme(op, result, a, b);
    case kMultiplyAdd:
      code_.vmovaps(result, c);
      return is_64_ ? code_.vfmadd231pd(result, a, b) : code_.vfmadd231ps(result, a, b);
    case kAbs:
    case kNegate:
      SetEachLane(spare_, Scalar::FromDouble(op.type, -0.0).bits());
      return op.op == kAbs ? code_.vandnps(result, spare_, a) : code_.vxorps(result, spare_, a);
    case kSqrt:
    case kRsqrt:
      is_64_ ? code_.vsqrtpd(result, a) : code_.vsqrtps(result, a);
      if (op.op == kSqrt) return;
      SetEachLane(spare_, Scalar::FromDouble(op.type, 1).bits());
      return Emit(&Code::vdivps, &Code::vdivpd, result, spare_, result);
    default:
      const Rounding mode = RoundingOf(op.op);
      if (is_avx512_) return is_64_ ? code_.vrndscalepd(result, a, mode) : code_.vrndscaleps(result, a, mode);
      return is_64_ ? code_.vroundpd(result, a, mode) : code_.vroundps(result, a, mode);
  }
}

void VectorOps::ApplyToIntegers(const VectorOp& op, const Ymm& result, const Ymm& a, const Ymm& b) {
  if (IsComparison(op.op)) return CompareIntegers(op, result, a, b);
  if (IsShift(op.op)) return Shift(op.op, result, a, static_cast<int>(op.inputs[1].constant->bits()));
  const bool is_signed = IsSigned(op.type);
  switch (op.op) {
    case kAdd:
      return is_64_ ? code_.vpaddq(result, a, b) : code_.vpaddd(result, a, b);
    case kSubtract:
      return is_64_ ? code_.vpsubq(result, a, b) : code_.vpsubd(result, a, b);
    case kMultiply:
      return is_64_ ? code_.vpmullq(result, a, b) : code_.vpmulld(result, a, b);
    case kMinimum:
      if (is_64_) return is_signed ? code_.vpminsq(result, a, b) : code_.vpminuq(result, a, b);
      return is_signed ? code_.vpminsd(result, a, b) : code_.vpminud(result, a, b);
    case kMaximum:
      if (is_64_) return is_signed ? code_.vpmaxsq(result, a, b) : code_.vpmaxuq(result, a, b);
      return is_signed ? code_.vpmaxsd(result, a, b) : code_.vpmaxud(result, a, b);
    case kNegate:
      return Negate(result, a);
    default:
      return Bitwise(op.op, result, a, b);
  }
}

// The forms for floats give the same bits, but a value takes a cycle longer each time it passes between the two kinds.
void VectorOps::Bitwise(OpKind op, const Ymm& result, const Ymm& a, const Ymm& b) {
  if (op == kAnd) return is_avx512_ ? code_.vpandd(result, a, b) : code_.vpand(result, a, b);
  if (op == kOr) return is_avx512_ ? code_.vpord(result, a, b) : code_.vpor(result, a, b);
  is_avx512_ ? code_.vpxord(result, a, b) : code_.vpxor(result, a, b);
}

void VectorOps::Shift(OpKind op, const Ymm& result, const Ymm& a, int count) {
  if (op == kShiftLeft) return is_64_ ? code_.vpsllq(result, a, count) : code_.vpslld(result, a, count);
  if (op == kShiftRightLogical) return is_64_ ? code_.vpsrlq(result, a, count) : code_.vpsrld(result, a, count);
  if (op == kShiftRightArithmetic) return is_64_ ? code_.vpsraq(result, a, count) : code_.vpsrad(result, a, count);
  if (is_avx512_) return is_64_ ? code_.vprolq(result, a, count) : code_.vprold(result, a, count);
  Shift(kShiftLeft, result, a, count);
  Shift(kShiftRightLogical, spare_, a, lane_bytes_ * 8 - count);
  Bitwise(kOr, result, result, spare_);
}

}  // namespace berth::cpu
