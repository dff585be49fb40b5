#include "backends/cpu/tiles/scalar_loops.h"

#include "compile/core/scalar_ops.h"

namespace berth::cpu {
namespace {

// Calls `visit(output, a, b, c)` with the addresses of each element.
template <typename Visit>
void ForEachElement(const Instruction& instruction, const Frame& frame, Visit visit) {
  const auto [rows, columns] = frame.sizes[instruction.shape];
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const auto at = [&](const TileOperand& operand) {
        return frame.Address(operand) + row * operand.row_stride + column * operand.column_stride;
      };
      visit(at(instruction.output), at(instruction.inputs[0]), at(instruction.inputs[1]), at(instruction.inputs[2]));
    }
  }
}

template <typename T>
T& As(std::byte* address) {
  return *reinterpret_cast<T*>(address);
}

// An operand that the op does not have points at scratch memory, and is ignored.
template <typename T>
void ApplyEach(const Instruction& instruction, const Frame& frame) {
  const auto function = reinterpret_cast<ScalarFunction<T>>(instruction.scalar_function);
  ForEachElement(instruction, frame, [&](std::byte* out, std::byte* a, std::byte* b, std::byte* c) {
    As<T>(out) = function(As<T>(a), As<T>(b), As<T>(c));
  });
}

template <typename To, typename From>
void ConvertEach(const Instruction& instruction, const Frame& frame) {
  ForEachElement(instruction, frame, [](std::byte* out, std::byte* in, std::byte*, std::byte*) {
    As<To>(out) = ConvertScalar<To>(As<From>(in));
  });
}

void ConvertEachNarrow(const Instruction& instruction, const Frame& frame) {
  ForEachElement(instruction, frame, [&](std::byte* out, std::byte* in, std::byte*, std::byte*) {
    Scalar::Load(instruction.input_type, in).ConvertTo(instruction.output_type).Store(out);
  });
}

template <typename Offset>
void Displace(const Instruction& instruction, const Frame& frame) {
  const int64_t offset = As<Offset>(frame.Address(instruction.inputs[1]));
  frame.pointers[instruction.output.pointer] =
      frame.pointers[instruction.inputs[0].pointer] + offset * ByteWidth(instruction.output_type);
}

}  // namespace

void (*ErasedScalarFunction(OpKind op, ElementType type))() {
  const auto function =
      WithWideType(type, [&]<typename T>(T) { return reinterpret_cast<void (*)()>(FindScalarFunction<T>(op)); });
  if (function == nullptr) throw InvalidArgument("{} is not defined on {}", ShortName(op), type);
  return function;
}

TileFunction FindScalarLoop(ElementType type) {
  return WithWideType(type, []<typename T>(T) -> TileFunction { return ApplyEach<T>; });
}

TileFunction FindScalarConvert(ElementType from, ElementType to) {
  if (!IsWide(from) || !IsWide(to)) return ConvertEachNarrow;
  return WithWideType(from, [&]<typename From>(From) {
    return WithWideType(to, []<typename To>(To) -> TileFunction { return ConvertEach<To, From>; });
  });
}

TileFunction FindDisplace(ElementType offset_type) {
  return offset_type == ElementType::kI32 ? Displace<int32_t> : Displace<int64_t>;
}

}  // namespace berth::cpu
