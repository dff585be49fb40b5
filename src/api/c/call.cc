#include "api/c/call.h"

#include "runtime/host_view.h"

namespace berth::c {
namespace {

Buffer BringTo(Device& device, const Buffer& buffer) {
  const bool are_both_on_host = buffer.device->info().shares_host_memory && device.info().shares_host_memory;
  if (!are_both_on_host) return CopyBetweenDevices(buffer, device);
  buffer.ready.Wait();
  return ViewOnDevice(device, buffer.type, buffer.memory->address(), buffer.memory);
}

}  // namespace

Buffers InputsOn(const berth_device& device, berth_tensor* const* inputs, size_t count) {
  Buffers buffers;
  for (const berth_tensor* input : RequiredArray(inputs, count, "inputs")) {
    if (input == nullptr) ThrowNullArgument(fmt::format("inputs[{}]", buffers.size()));
    Buffer& buffer = buffers.emplace_back(input->buffer);
    if (buffer.device != &device.device) buffer = BringTo(device.device, buffer);
  }
  return buffers;
}

void CheckOutputCount(std::string_view callee, size_t expected, size_t given) {
  if (given == expected) return;
  throw InvalidArgument("{} has {} output{}, and the call expects {}", callee, expected, expected == 1 ? "" : "s",
                        given)
      .WithAdvice("Make room for each output.");
}

OwnedTensors ToTensors(const SharedDevice& device, std::span<Buffer> buffers) {
  OwnedTensors tensors;
  for (Buffer& buffer : buffers) tensors.emplace_back(new berth_tensor{device, std::move(buffer)});
  return tensors;
}

void HandOver(OwnedTensors tensors, std::span<berth_tensor*> outputs) noexcept {
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = tensors[i].release();
}

}  // namespace berth::c
