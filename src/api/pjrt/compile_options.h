// The little that Berth needs of XLA's protocol buffers: which devices a program is for, and how to compile it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compile/grid.h"
#include "compile/options.h"

namespace berth::pjrt {

struct DeviceRequest {
  Grid grid;
  Dims device_ids;  // By participant.
  // Whether Berth may choose the sharding of each parameter and result that has none.
  std::vector<bool> open_parameters;
  std::vector<bool> open_results;
};

// Reads a serialised CompileOptionsProto.
DeviceRequest ReadDeviceRequest(std::string_view compile_options);

// Reads the entries of `jax.jit(..., compiler_options=)` that are Berth's. Those for XLA have nothing to act on here.
CompileOptions ReadCompileOptions(std::string_view compile_options);

// A serialised DeviceAssignmentProto.
std::string SerializeDeviceAssignment(const DeviceRequest& request);

}  // namespace berth::pjrt
