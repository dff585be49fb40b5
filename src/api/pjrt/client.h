#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "api/devices.h"
#include "api/pjrt/device.h"

namespace berth::pjrt {

// Owns the machine's devices. PJRT has it outlive the buffers and executables made from it.
class Client {
 public:
  Client();

  // A device's id is its place in this list.
  const std::vector<DeviceHandle*>& devices() const { return devices_; }
  const std::vector<Memory*>& memories() const { return memories_; }
  // Throws if there is no such device.
  DeviceHandle& DeviceWithId(int64_t id) const;

 private:
  Devices device_storage_;
  std::deque<DeviceHandle> handle_storage_;
  std::vector<DeviceHandle*> devices_;
  std::vector<Memory*> memories_;
};

}  // namespace berth::pjrt
