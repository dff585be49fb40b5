#include "api/pjrt/compiled_program.h"

#include <algorithm>
#include <utility>

#include "api/pjrt/compile_options.h"
#include "api/pjrt/element_types.h"
#include "api/pjrt/profiler.h"
#include "base/error.h"

namespace berth::pjrt {
namespace {

constexpr std::string_view kMemoryKindAttribute = "mhlo.memory_kind";

Placements Place(size_t count, const std::vector<Attributes>& attributes, const DeviceHandle& device) {
  Placements placements;
  for (size_t i = 0; i < count; ++i) {
    const bool has_kind = i < attributes.size() && attributes[i].Find(kMemoryKindAttribute) != nullptr;
    Memory& memory =
        has_kind ? device.MemoryOfKind(attributes[i].String(kMemoryKindAttribute)) : device.default_memory();
    placements.memories.push_back(&memory);
    placements.kinds.push_back(memory.kind.data());
    placements.kind_lengths.push_back(memory.kind.size());
  }
  return placements;
}

}  // namespace

CompiledProgram::CompiledProgram(const Module& module, DeviceHandle& device, const CompileOptions& options)
    : executable(module, *device.device, options),
      device(&device),
      device_assignment(SerializeDeviceAssignment(device.id)),
      parameter_placements(Place(executable.parameter_types().size(), module.entry().argument_attributes, device)),
      result_placements(Place(executable.result_types().size(), module.entry().result_attributes, device)) {
  for (size_t i = 0; i < executable.parameter_types().size(); ++i) {
    if (executable.donates(i)) donated_parameters.push_back(i);
  }
  for (const Type& type : executable.result_types()) {
    result_type_numbers.push_back(PjrtTypeNumber(type));
    result_ranks.push_back(type.rank());
    result_dims.insert(result_dims.end(), type.dims().begin(), type.dims().end());
  }
}

Event CompiledProgram::Execute(std::span<BufferHandle* const> arguments, std::span<const int64_t> kept_arguments,
                               BufferHandle** results) const {
  // All references are taken before any is given up. A buffer that is passed twice thus has two, which keeps the
  // program from overwriting it.
  std::vector<Buffer> inputs;
  inputs.reserve(arguments.size());
  for (const BufferHandle* argument : arguments) inputs.push_back(argument->Get());

  std::vector<size_t> donated;
  for (const size_t index : donated_parameters) {
    if (index >= arguments.size() || std::ranges::count(kept_arguments, index) > 0) continue;
    arguments[index]->Donate();
    donated.push_back(index);
  }

  std::vector<Buffer> outputs;
  try {
    outputs = executable.Run(inputs, ActiveTrace().get());
  } catch (const Error& error) {
    // Run makes its checks and allocations before it writes anything. After any other failure the contents are suspect.
    if (error.code() == ErrorCode::kInvalidArgument || error.code() == ErrorCode::kResourceExhausted) {
      for (const size_t index : donated) arguments[index]->Restore(inputs[index].memory);
    }
    throw;
  }

  // All results of one run share one event.
  Event done = outputs.empty() ? Event() : outputs.front().ready;
  for (size_t i = 0; i < outputs.size(); ++i) {
    results[i] = new BufferHandle(std::move(outputs[i]), *result_placements.memories[i]);
  }
  return done;
}

}  // namespace berth::pjrt
