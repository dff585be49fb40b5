// What is known about each kind of op. The table itself is ops.def.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace berth {

enum class OpKind : uint8_t {
#define BERTH_OP(enumerator, ...) enumerator,
#include "ir/ops.def"
#undef BERTH_OP
};

enum OpTraits : uint8_t {
  kNoTraits = 0,
  kElementwise = 1,
  kCommutative = 2,
  kHasEffect = 4,  // Runs even when its results are unused, once each time, and in program order.
};

struct OpInfo {
  static constexpr int kAny = -1;

  std::string_view name;  // With its dialect: "stablehlo.add".
  int operand_count;
  int result_count;
  int region_count;
  int traits;
  std::string_view attributes;
};

const OpInfo& Info(OpKind kind);
std::optional<OpKind> OpKindNamed(std::string_view name);

// The name without its dialect: "add".
std::string_view ShortName(OpKind kind);
inline bool HasTrait(OpKind kind, OpTraits trait) { return (Info(kind).traits & trait) != 0; }

}  // namespace berth
