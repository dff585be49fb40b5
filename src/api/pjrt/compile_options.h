// The little that Berth needs of XLA's protocol buffers: which devices a program is for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace berth::pjrt {

struct DeviceRequest {
  int64_t replica_count = 1;
  int64_t partition_count = 1;
  int64_t first_device_id = 0;
};

// Reads a serialised CompileOptionsProto.
DeviceRequest ReadDeviceRequest(std::string_view compile_options);

// A serialised DeviceAssignmentProto that puts the whole program on one device.
std::string SerializeDeviceAssignment(int device_id);

}  // namespace berth::pjrt
