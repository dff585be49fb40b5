#include "ir/element_type.h"

#include <array>

#include "base/error.h"

namespace berth {
namespace {

using enum ElementKind;

// In the order of ElementType.
constexpr std::array<ElementTypeInfo, kElementTypeCount> kElementTypes = {{
    {"i1", kBool, 1},
    {"i2", kSigned, 2},
    {"i4", kSigned, 4},
    {"i8", kSigned, 8},
    {"i16", kSigned, 16},
    {"i32", kSigned, 32},
    {"i64", kSigned, 64},
    {"ui2", kUnsigned, 2},
    {"ui4", kUnsigned, 4},
    {"ui8", kUnsigned, 8},
    {"ui16", kUnsigned, 16},
    {"ui32", kUnsigned, 32},
    {"ui64", kUnsigned, 64},
    {"f4E2M1FN", kFloat, 4},
    {"f6E2M3FN", kFloat, 6},
    {"f6E3M2FN", kFloat, 6},
    {"f8E3M4", kFloat, 8},
    {"f8E4M3", kFloat, 8},
    {"f8E4M3FN", kFloat, 8},
    {"f8E4M3FNUZ", kFloat, 8},
    {"f8E4M3B11FNUZ", kFloat, 8},
    {"f8E5M2", kFloat, 8},
    {"f8E5M2FNUZ", kFloat, 8},
    {"f8E8M0FNU", kFloat, 8},
    {"bf16", kFloat, 16},
    {"f16", kFloat, 16},
    {"f32", kFloat, 32},
    {"f64", kFloat, 64},
    {"complex<f32>", kComplex, 64},
    {"complex<f64>", kComplex, 128},
}};

ElementType NarrowestOfKind(ElementKind kind, int bits) {
  for (int i = 0; i < kElementTypeCount; ++i) {
    if (kElementTypes[i].kind == kind && kElementTypes[i].bits >= bits) return static_cast<ElementType>(i);
  }
  throw Internal("no integer type has {} bits", bits);
}

}  // namespace

const ElementTypeInfo& Info(ElementType type) { return kElementTypes[static_cast<int>(type)]; }

std::optional<ElementType> ElementTypeNamed(std::string_view name) {
  for (int i = 0; i < kElementTypeCount; ++i) {
    if (kElementTypes[i].name == name) return static_cast<ElementType>(i);
  }
  return std::nullopt;
}

ElementType PartType(ElementType type) {
  if (type == ElementType::kC64) return ElementType::kF32;
  if (type == ElementType::kC128) return ElementType::kF64;
  return type;
}

ElementType SignedType(int bits) { return NarrowestOfKind(kSigned, bits); }
ElementType UnsignedType(int bits) { return NarrowestOfKind(kUnsigned, bits); }

}  // namespace berth
