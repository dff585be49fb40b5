// The two entry points through which Berth's Python package supplies host functions. Each returns whether it succeeded.

#include "runtime/host_functions.h"

#include <optional>

#include "api/ffi/handler.h"
#include "base/error.h"

namespace berth::pjrt {
namespace {

using Failure = std::optional<std::string>;
using SetFailure = void(Failure* failure, const char* message);
// Runs the callback with this id, which knows its own types, and calls `set_failure` if it fails.
using Dispatcher = void(int64_t id, std::byte* const* operands, std::byte* const* results, SetFailure* set_failure,
                        Failure* failure);

HostFunction BindCallback(Dispatcher* dispatcher, const HostCallSite& site) {
  const int64_t id = site.config.Int("id");
  return [dispatcher, id](std::span<std::byte* const> operands, std::span<std::byte* const> results) {
    SetFailure* const set_failure = [](Failure* failure, const char* message) { *failure = message; };
    Failure failure;
    dispatcher(id, operands.data(), results.data(), set_failure, &failure);
    if (failure) {
      throw FailedPrecondition("a callback failed: {}", *failure)
          .WithAdvice("Correct the callback, or the values that it is called with.");
    }
  };
}

}  // namespace

extern "C" __attribute__((visibility("default"))) bool BerthRegisterCallbacks(const char* name,
                                                                              Dispatcher* dispatcher) try {
  RegisterHostFunction(name, std::bind_front(BindCallback, dispatcher));
  return true;
} catch (...) {
  return false;
}

extern "C" __attribute__((visibility("default"))) bool BerthRegisterFfiHandler(const char* name,
                                                                               ffi::Handler* handler) try {
  ffi::RegisterHandler(name, handler);
  return true;
} catch (...) {
  return false;
}

}  // namespace berth::pjrt
