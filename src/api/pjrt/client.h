#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "api/devices.h"
#include "api/pjrt/device.h"
#include "runtime/transport.h"

namespace berth::pjrt {

// Owns this process's devices, and knows those of the others in its job. PJRT has it outlive the buffers and
// executables made from it.
class Client {
 public:
  explicit Client(const std::optional<Job>& job);

  int process() const { return process_; }
  // A device's id is its place in this list.
  const std::vector<DeviceHandle*>& devices() const { return devices_; }
  const std::vector<DeviceHandle*>& local_devices() const { return local_devices_; }
  const std::vector<Memory*>& memories() const { return memories_; }
  // Throws if there is no such device.
  DeviceHandle& DeviceWithId(int64_t id) const;
  // Null for a process that works alone.
  Transport* transport() const { return transport_.get(); }

 private:
  DeviceHandle& AddDevice(Device* device, int process);

  int process_;
  Devices device_storage_;
  std::unique_ptr<Transport> transport_;
  std::deque<DeviceHandle> handle_storage_;
  std::vector<DeviceHandle*> devices_;
  std::vector<DeviceHandle*> local_devices_;
  std::vector<Memory*> memories_;
};

}  // namespace berth::pjrt
