#include "api/pjrt/compiled_program.h"

#include <algorithm>
#include <utility>

#include "api/pjrt/element_types.h"
#include "api/pjrt/profiler.h"
#include "api/pjrt/shardings.h"
#include "base/error.h"
#include "compile/compile_parallel.h"

namespace berth::pjrt {
namespace {

constexpr std::string_view kMemoryKindAttribute = "mhlo.memory_kind";

void AddMemories(size_t count, const std::vector<Attributes>& attributes, const DeviceHandle& device,
                 Interface& interface) {
  for (size_t i = 0; i < count; ++i) {
    const bool has_kind = i < attributes.size() && attributes[i].Find(kMemoryKindAttribute) != nullptr;
    const Memory& memory =
        has_kind ? device.MemoryOfKind(attributes[i].String(kMemoryKindAttribute)) : device.default_memory();
    interface.memory_kind_ids.push_back(memory.kind_id);
    interface.memory_kinds.Add(memory.kind);
  }
}

void AddShardings(const std::vector<Distribution>& distributions, const Grid& grid, Interface& interface) {
  for (const Distribution& distribution : distributions) {
    interface.sharding_storage.push_back(SerializeSharding(distribution, grid.partitions));
  }
  for (const std::string& sharding : interface.sharding_storage) interface.shardings.Add(sharding);
}

// One flag stands for all.
std::vector<bool> FlagForEach(const std::vector<bool>& flags, size_t count) {
  return flags.size() > 1 ? flags : std::vector<bool>(count, !flags.empty() && flags[0]);
}

std::vector<Buffer> BuffersOf(std::span<BufferHandle* const> handles) {
  std::vector<Buffer> buffers;
  buffers.reserve(handles.size());
  for (const BufferHandle* handle : handles) buffers.push_back(handle->Get());
  return buffers;
}

}  // namespace

CompiledProgram::CompiledProgram(const Module& module, Client& client, const DeviceRequest& request,
                                 const CompileOptions& options)
    : grid(request.grid), device_assignment(SerializeDeviceAssignment(request)) {
  std::vector<Assignee> assignment;
  for (const int64_t id : request.device_ids) {
    DeviceHandle& handle = client.DeviceWithId(id);
    const int participant = static_cast<int>(assignment.size());
    assignment.push_back({handle.device, handle.process});
    if (handle.device == nullptr) continue;
    devices.push_back(&handle);
    const int partitions = static_cast<int>(grid.partitions);
    logical_ids.push_back({participant / partitions, participant % partitions});
  }
  if (devices.empty()) {
    throw InvalidArgument("none of the program's devices, {}, is in this process", ToString(request.device_ids))
        .WithAdvice("Compile a program only in the processes that have one of its devices.");
  }

  const Function& entry = module.entry();
  if (grid.size() == 1) {
    single_.emplace(module, *devices[0]->device, options);
  } else {
    const PartitionOptions partitioning = {grid, FlagForEach(request.open_parameters, entry.body.arguments.size()),
                                           FlagForEach(request.open_results, entry.body.results.size())};
    const bool spans_processes = devices.size() < assignment.size();
    parallel_.emplace(CompileSharded(module, devices[0]->device->target(), partitioning, options), assignment,
                      spans_processes ? client.transport() : nullptr);
    AddShardings(parallel_->program().parameters, grid, parameters);
    AddShardings(parallel_->program().results, grid, results);
  }

  AddMemories(executable().parameter_types().size(), entry.argument_attributes, *devices[0], parameters);
  AddMemories(executable().result_types().size(), entry.result_attributes, *devices[0], results);
  for (size_t i = 0; i < executable().parameter_types().size(); ++i) {
    // On several devices JAX offers an argument without knowing whether a result can use it, and keeps one that cannot.
    const int64_t size = executable().parameter_types()[i].byte_size();
    const bool is_of_use = single_ || std::ranges::count(executable().result_types(), size, &Type::byte_size) != 0;
    if (executable().donates(i) && is_of_use) donated_parameters.push_back(i);
  }
  for (const Type& type : executable().result_types()) {
    result_type_numbers.push_back(PjrtTypeNumber(type));
    result_ranks.push_back(type.rank());
    result_dims.insert(result_dims.end(), type.dims().begin(), type.dims().end());
  }
}

// All references are to be taken before any is given up. A buffer that is passed twice thus has two, which keeps the
// program from overwriting it.
std::vector<size_t> CompiledProgram::Donate(std::span<BufferHandle* const> arguments,
                                            std::span<const int64_t> kept_arguments) const {
  std::vector<size_t> donated;
  for (const size_t index : donated_parameters) {
    if (index >= arguments.size() || std::ranges::count(kept_arguments, index) > 0) continue;
    arguments[index]->Donate();
    donated.push_back(index);
  }
  return donated;
}

void CompiledProgram::HandOver(std::vector<Buffer> outputs, const DeviceHandle& device, BufferHandle** handles) const {
  for (size_t i = 0; i < outputs.size(); ++i) {
    handles[i] = new BufferHandle(std::move(outputs[i]), *device.memories[results.memory_kind_ids[i]]);
  }
}

Event CompiledProgram::ExecuteOnOne(std::span<BufferHandle* const> arguments, std::span<const int64_t> kept_arguments,
                                    BufferHandle** handles) const {
  const std::vector<Buffer> inputs = BuffersOf(arguments);
  const std::vector<size_t> donated = Donate(arguments, kept_arguments);
  std::vector<Buffer> outputs;
  try {
    outputs = single_->Run(inputs, ActiveTrace().get());
  } catch (const Error& error) {
    // Run makes its checks and allocations before it writes anything. After any other failure the contents are suspect.
    if (error.code() == ErrorCode::kInvalidArgument || error.code() == ErrorCode::kResourceExhausted) {
      for (const size_t index : donated) arguments[index]->Restore(inputs[index].memory);
    }
    throw;
  }
  // All results of one run share one event.
  Event done = outputs.empty() ? Event() : outputs.front().ready;
  HandOver(std::move(outputs), *devices[0], handles);
  return done;
}

Event CompiledProgram::Execute(BufferHandle* const* const* arguments, size_t argument_count,
                               std::span<const int64_t> kept_arguments, BufferHandle** const* handles) const {
  if (single_) return ExecuteOnOne({arguments[0], argument_count}, kept_arguments, handles[0]);

  ParallelExecutable::Shares inputs;
  for (size_t i = 0; i < devices.size(); ++i) inputs.push_back(BuffersOf({arguments[i], argument_count}));
  std::vector<size_t> donated;
  for (size_t i = 0; i < devices.size(); ++i) donated = Donate({arguments[i], argument_count}, kept_arguments);
  std::vector<PreparedRun> prepared;
  try {
    prepared = parallel_->Prepare(inputs);
  } catch (const Error&) {
    for (size_t i = 0; i < devices.size(); ++i) {
      for (const size_t index : donated) arguments[i][index]->Restore(inputs[i][index].memory);
    }
    throw;
  }
  ParallelExecutable::Shares outputs = parallel_->Run(std::move(prepared), ActiveTrace().get());
  for (size_t i = 0; i < devices.size(); ++i) HandOver(std::move(outputs[i]), *devices[i], handles[i]);
  return {};
}

}  // namespace berth::pjrt
