// The little that Berth needs of XLA's protocol buffers: which devices a program is for, and how to compile it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "compile/options.h"

namespace berth::pjrt {

struct DeviceRequest {
  int64_t replica_count = 1;
  int64_t partition_count = 1;
  int64_t first_device_id = 0;
};

// Reads a serialised CompileOptionsProto.
DeviceRequest ReadDeviceRequest(std::string_view compile_options);

// Reads the entries of `jax.jit(..., compiler_options=)` that are Berth's. Those for XLA have nothing to act on here.
CompileOptions ReadCompileOptions(std::string_view compile_options);

// A serialised DeviceAssignmentProto that puts the whole program on one device.
std::string SerializeDeviceAssignment(int device_id);

}  // namespace berth::pjrt
