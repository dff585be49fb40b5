#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "ir/type.h"
#include "runtime/device.h"
#include "runtime/event.h"

namespace berth {

// A dense row-major tensor on a device. Copies share the memory, whose contents are valid once `ready` is.
struct Buffer {
  Type type;
  Device* device = nullptr;
  std::shared_ptr<Allocation> memory;
  Event ready;
};

// Copies `bytes`, which may be freed as soon as this returns.
Buffer CopyToDevice(Device& device, const Type& type, std::span<const std::byte> bytes);
// Uses `bytes` in place if the device can, holding `owner` meanwhile; otherwise copies them.
Buffer ShareWithDevice(Device& device, const Type& type, std::span<const std::byte> bytes,
                       std::shared_ptr<const void> owner);
// Waits for the buffer, and throws if the work that fills it failed.
void CopyToHost(const Buffer& buffer, std::span<std::byte> bytes);
// Likewise waits. The copy has memory of its own even if `destination` is the buffer's device.
Buffer CopyBetweenDevices(const Buffer& buffer, Device& destination);

}  // namespace berth
