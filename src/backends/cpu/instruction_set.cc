#include "backends/cpu/instruction_set.h"

#include <hwy/targets.h>

#include <cstdlib>
#include <string_view>

#include "base/error.h"

namespace berth::cpu {
namespace {

InstructionSet Choose() {
  const char* variable = std::getenv("BERTH_CPU_ISA");
  const std::string_view limit = variable != nullptr ? variable : "";
  if (limit == "avx2") {
    hwy::DisableTargets(HWY_AVX3_DL | HWY_AVX3);
  } else if (limit == "sse4") {
    hwy::DisableTargets(HWY_AVX3_DL | HWY_AVX3 | HWY_AVX2);
  } else if (!limit.empty() && limit != "avx512") {
    throw InvalidArgument("BERTH_CPU_ISA is '{}'", limit).WithAdvice("Set it to sse4, avx2 or avx512, or unset it.");
  }
  const int64_t targets = hwy::SupportedTargets();
  if ((targets & HWY_AVX3) != 0) return InstructionSet::kAvx512;
  return (targets & HWY_AVX2) != 0 ? InstructionSet::kAvx2 : InstructionSet::kBaseline;
}

}  // namespace

InstructionSet ChosenInstructionSet() {
  static const InstructionSet chosen = Choose();
  return chosen;
}

}  // namespace berth::cpu
