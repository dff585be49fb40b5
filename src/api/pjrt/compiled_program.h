#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "api/pjrt/buffer.h"
#include "api/pjrt/device.h"
#include "runtime/executable.h"

namespace berth::pjrt {

// The memories of a program's parameters or results, with their kinds as the two lists that PJRT asks for.
struct Placements {
  std::vector<Memory*> memories;
  std::vector<const char*> kinds;
  std::vector<size_t> kind_lengths;
};

// An executable with the answers to what a client may ask about it, which must live as long as it does.
struct CompiledProgram {
  CompiledProgram(const Module& module, DeviceHandle& device, const CompileOptions& options);

  // Donates the arguments that the program asks for, except those at `kept_arguments`. Fills `results` with new
  // handles, and returns the event of the program's end.
  Event Execute(std::span<BufferHandle* const> arguments, std::span<const int64_t> kept_arguments,
                BufferHandle** results) const;

  Executable executable;
  DeviceHandle* device;
  std::string device_assignment;
  std::vector<size_t> donated_parameters;
  Placements parameter_placements;
  Placements result_placements;
  std::vector<int> result_type_numbers;
  std::vector<size_t> result_ranks;
  std::vector<int64_t> result_dims;  // Of all the results, one after another.
};

}  // namespace berth::pjrt
