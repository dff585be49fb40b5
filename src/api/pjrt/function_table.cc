#include "api/pjrt/function_table.h"

#include <utility>

namespace berth::pjrt {
namespace {

// Returns rather than throws: JAX probes several of these on every compilation, and unwinding is slow.
ErrorHandle* MissingFunction(int slot) noexcept {
  return NewErrorHandle(Unimplemented("Berth does not provide function {} of the PJRT interface", slot)
                            .WithAdvice("Do without this feature of JAX, or use it on another platform."));
}

template <int... kSlots>
std::array<FunctionTable::Function, sizeof...(kSlots)> MissingFunctions(std::integer_sequence<int, kSlots...> /*all*/) {
  return {[](void* /*arguments*/) { return MissingFunction(kSlots); }...};
}

}  // namespace

FunctionTable::FunctionTable() : functions_(MissingFunctions(std::make_integer_sequence<int, kSlotCount>())) {}

void FunctionTable::ThrowClientTooOld(size_t given_size, size_t needed_size) {
  throw FailedPrecondition("the PJRT client passed {} bytes of arguments where {} are needed", given_size, needed_size)
      .WithAdvice("The client is older than this plugin supports: upgrade it.");
}

}  // namespace berth::pjrt
