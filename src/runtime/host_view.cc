#include "runtime/host_view.h"

#include "base/error.h"

namespace berth {

Buffer ViewOnDevice(Device& device, const Type& type, const std::byte* data, std::shared_ptr<const void> owner) {
  if (!type.is_static()) throw InvalidArgument("a buffer needs a static shape, got {}", type);
  if (!device.info().shares_host_memory) {
    throw FailedPrecondition("{} cannot use the host's memory", device.info().name())
        .WithAdvice("Copy the array to the device.");
  }
  return {.type = type, .device = &device, .memory = std::make_shared<HostView>(data, std::move(owner))};
}

}  // namespace berth
