#include "api/c/call.h"

namespace berth::c {
namespace {

Buffer BringTo(Device& device, const Buffer& buffer) {
  if (!buffer.device->info().shares_host_memory) return CopyBetweenDevices(buffer, device);
  buffer.ready.Wait();
  const std::span bytes(buffer.memory->address(), buffer.type.byte_size());
  return ShareWithDevice(device, buffer.type, bytes, buffer.memory);
}

}  // namespace

Buffers InputsOn(Device& device, berth_tensor* const* inputs, size_t count) {
  Buffers buffers;
  for (const berth_tensor* input : RequiredArray(inputs, count, "inputs")) {
    if (input == nullptr) ThrowNullArgument(fmt::format("inputs[{}]", buffers.size()));
    Buffer& buffer = buffers.emplace_back(input->buffer);
    if (buffer.device != &device) buffer = BringTo(device, buffer);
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
