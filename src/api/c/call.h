// What a call of a model and a call of an op have in common.
#pragma once

#include <absl/container/inlined_vector.h>

#include <memory>
#include <span>

#include "api/c/handles.h"

namespace berth::c {

using Buffers = absl::InlinedVector<Buffer, 4>;
using OwnedTensors = absl::InlinedVector<std::unique_ptr<berth_tensor>, 4>;

// The inputs' buffers on `device`. Those that it cannot reach are copied there.
Buffers InputsOn(Device& device, berth_tensor* const* inputs, size_t count);

// Throws unless the caller has room for just the `expected` outputs of `callee`.
void CheckOutputCount(std::string_view callee, size_t expected, size_t given);

OwnedTensors ToTensors(const SharedDevice& device, std::span<Buffer> buffers);
// The last step of a call, since it cannot fail.
void HandOver(OwnedTensors tensors, std::span<berth_tensor*> outputs) noexcept;

// Guard, for a call that `cancellation` may stop.
template <typename Body>
berth_error* GuardCancellable(const berth_cancellation* cancellation, Body body) noexcept {
  const CancellationScope scope(cancellation == nullptr ? nullptr : &cancellation->state);
  return Guard([&] {
    try {
      Cancellation::Current().ThrowIfCancelled();
      body();
    } catch (const Error& error) {
      const bool is_stop = error.code() == ErrorCode::kFailedPrecondition && Cancellation::Current().is_cancelled();
      if (!is_stop) throw;
      throw berth_error{BERTH_CANCELLED, error};
    }
  });
}

}  // namespace berth::c
