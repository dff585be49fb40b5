#include "api/pjrt/element_types.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace berth::pjrt {
namespace {

using enum ElementType;

struct TypeNumber {
  int number;
  ElementType element;
};

constexpr int kTokenNumber = 23;
// clang-format off
constexpr std::array<TypeNumber, kElementTypeCount> kTypeNumbers = {{
    {1, kBool},
    {24, kI2}, {21, kI4}, {2, kI8}, {3, kI16}, {4, kI32}, {5, kI64},
    {25, kU2}, {22, kU4}, {6, kU8}, {7, kU16}, {8, kU32}, {9, kU64},
    {29, kF4E2M1FN}, {32, kF6E2M3FN}, {33, kF6E3M2FN},
    {27, kF8E3M4}, {26, kF8E4M3}, {17, kF8E4M3FN}, {20, kF8E4M3FNUZ}, {18, kF8E4M3B11FNUZ},
    {16, kF8E5M2}, {19, kF8E5M2FNUZ}, {28, kF8E8M0FNU},
    {13, kBF16}, {10, kF16}, {11, kF32}, {12, kF64},
    {14, kC64}, {15, kC128},
}};
// clang-format on

}  // namespace

Type TypeFromPjrt(int type_number, std::span<const int64_t> dims) {
  if (type_number == kTokenNumber) return Type::Token();
  const auto* row = std::ranges::find(kTypeNumbers, type_number, &TypeNumber::number);
  if (row == kTypeNumbers.end()) {
    throw Unimplemented("Berth does not have PJRT's element type {}", type_number)
        .WithAdvice("Convert the array to another type; for one-bit integers, use bool or int8.");
  }
  return {row->element, Dims(dims.begin(), dims.end())};
}

int PjrtTypeNumber(const Type& type) {
  if (type.kind() == Type::Kind::kToken) return kTokenNumber;
  if (!type.is_tensor()) {
    throw Unimplemented("a PJRT buffer cannot hold a {}", type).WithAdvice("Return the tuple's members one by one.");
  }
  const auto* row = std::ranges::find(kTypeNumbers, type.element(), &TypeNumber::element);
  BERTH_CHECK(row != kTypeNumbers.end());
  return row->number;
}

}  // namespace berth::pjrt
