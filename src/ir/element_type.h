// The types that a tensor's elements can have.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace berth {

// clang-format off
enum class ElementType : uint8_t {
  kBool,
  kI2, kI4, kI8, kI16, kI32, kI64,
  kU2, kU4, kU8, kU16, kU32, kU64,
  kF4E2M1FN, kF6E2M3FN, kF6E3M2FN,
  kF8E3M4, kF8E4M3, kF8E4M3FN, kF8E4M3FNUZ, kF8E4M3B11FNUZ, kF8E5M2, kF8E5M2FNUZ, kF8E8M0FNU,
  kBF16, kF16, kF32, kF64,
  kC64, kC128,
};
// clang-format on
inline constexpr int kElementTypeCount = static_cast<int>(ElementType::kC128) + 1;

enum class ElementKind : uint8_t { kBool, kSigned, kUnsigned, kFloat, kComplex };

struct ElementTypeInfo {
  std::string_view name;  // As StableHLO text spells it.
  ElementKind kind;
  int bits;
};

const ElementTypeInfo& Info(ElementType type);
std::optional<ElementType> ElementTypeNamed(std::string_view name);

inline std::string_view Name(ElementType type) { return Info(type).name; }
inline int BitWidth(ElementType type) { return Info(type).bits; }
// An element narrower than a byte takes a whole byte and lies in its low bits, the rest being zero, as in NumPy.
inline int ByteWidth(ElementType type) { return (Info(type).bits + 7) / 8; }

inline bool IsSigned(ElementType type) { return Info(type).kind == ElementKind::kSigned; }
inline bool IsUnsigned(ElementType type) { return Info(type).kind == ElementKind::kUnsigned; }
inline bool IsInteger(ElementType type) { return IsSigned(type) || IsUnsigned(type); }
inline bool IsFloat(ElementType type) { return Info(type).kind == ElementKind::kFloat; }
inline bool IsComplex(ElementType type) { return Info(type).kind == ElementKind::kComplex; }

// The type of a complex type's two parts; any other type is its own.
ElementType PartType(ElementType type);
// The narrowest integer type with at least `bits` bits.
ElementType SignedType(int bits);
ElementType UnsignedType(int bits);

}  // namespace berth

template <>
struct fmt::formatter<berth::ElementType> {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  static auto format(berth::ElementType type, fmt::format_context& context) {
    return fmt::format_to(context.out(), "{}", Name(type));
  }
};
