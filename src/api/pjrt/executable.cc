// PJRT's executables, loaded or not, are both shared pointers to one CompiledProgram.

#include <memory>

#include "api/pjrt/client.h"
#include "api/pjrt/compile_options.h"
#include "api/pjrt/compiled_program.h"
#include "api/pjrt/function_table.h"
#include "import/model.h"

namespace berth::pjrt {
namespace {

struct ExecutableHandle {
  std::shared_ptr<const CompiledProgram> program;
};

struct SourceProgram {
  Header header;
  Array<std::byte> code;
  Text format;
};

struct CompileArguments {
  Header header;
  Client* client;
  const SourceProgram* source;
  Text options;
  ExecutableHandle* executable;
};

void Compile(CompileArguments& call) {
  const std::string_view format = ToStringView(call.source->format);
  if (format != "mlir") {
    throw Unimplemented("Berth compiles StableHLO, and got a program in the format \"{}\"", format)
        .WithAdvice("Pass the program as a StableHLO module.");
  }
  const DeviceRequest request = ReadDeviceRequest(ToStringView(call.options));
  if (request.replica_count > 1 || request.partition_count > 1) {
    throw Unimplemented("Berth runs each program on one device, and this one is for {} devices",
                        request.replica_count * request.partition_count)
        .WithAdvice(
            "Put the arguments on one device with jax.device_put, and use vmap in place of pmap or shard_map. "
            "A single device uses all the cores.");
  }
  DeviceHandle& device = call.client->DeviceWithId(request.first_device_id);
  const Module module = ReadModel(call.source->code.span(), "the program");
  const CompileOptions options = ReadCompileOptions(ToStringView(call.options));
  call.executable = new ExecutableHandle{std::make_shared<const CompiledProgram>(module, device, options)};
}

struct ExecuteOptions {
  Header header;
  void* send_callbacks;
  void* receive_callbacks;
  size_t send_count;
  size_t receive_count;
  int launch_id;
  Array<int64_t> kept_arguments;  // Not to be donated, whatever the program asks.
};

struct ExecuteArguments {
  Header header;
  ExecutableHandle* executable;
  const ExecuteOptions* options;
  // `arguments`, `results` and `done` each have one entry for each device.
  BufferHandle* const* const* arguments;
  size_t device_count;
  size_t argument_count;
  BufferHandle** const* results;
  Event** done;  // Null if the client does not want events.
};

void Execute(ExecuteArguments& call) {
  if (call.device_count != 1) {
    throw InvalidArgument("the program is for one device, and got arguments for {}", call.device_count);
  }
  Event done = call.executable->program->Execute({call.arguments[0], call.argument_count},
                                                 call.options->kept_arguments.span(), call.results[0]);
  if (call.done != nullptr) call.done[0] = new Event(std::move(done));
}

template <typename Answer>
using ProgramQuery = Query<ExecutableHandle, Answer>;

void Destroy(Action<ExecutableHandle>& call) { delete call.object; }
void Share(ProgramQuery<ExecutableHandle*>& call) { call.answer = new ExecutableHandle(*call.object); }
void GetName(ProgramQuery<Text>& call) { call.answer = ArrayOf(call.object->program->executable.name()); }
void CountOne(ProgramQuery<size_t>& call) { call.answer = 1; }
void CountResults(ProgramQuery<size_t>& call) { call.answer = call.object->program->result_ranks.size(); }
void GetDevices(ProgramQuery<Array<DeviceHandle*>>& call) { call.answer = {&call.object->program->device, 1}; }

void GetDeviceAssignment(ProgramQuery<Loan<Text>>& call) {
  call.answer = {.value = ArrayOf(call.object->program->device_assignment)};
}

struct LogicalDeviceId {
  int replica = 0;
  int partition = 0;
};

void GetLogicalDeviceIds(ProgramQuery<Array<LogicalDeviceId>>& call) {
  static constexpr LogicalDeviceId kOnlyDevice;
  call.answer = {&kOnlyDevice, 1};
}

void GetResultElementTypes(ProgramQuery<Array<int>>& call) {
  call.answer = ArrayOf(call.object->program->result_type_numbers);
}

struct Shapes {
  size_t count;
  const int64_t* dims;
  const size_t* ranks;
};

void GetResultShapes(ProgramQuery<Shapes>& call) {
  const CompiledProgram& program = *call.object->program;
  call.answer = {program.result_ranks.size(), program.result_dims.data(), program.result_ranks.data()};
}

struct Strings {
  size_t count;
  const char* const* starts;
  const size_t* lengths;
};

Strings MemoryKinds(const Placements& placements) {
  return {placements.kinds.size(), placements.kinds.data(), placements.kind_lengths.data()};
}

void GetParameterMemoryKinds(ProgramQuery<Strings>& call) {
  call.answer = MemoryKinds(call.object->program->parameter_placements);
}

void GetResultMemoryKinds(ProgramQuery<Strings>& call) {
  call.answer = MemoryKinds(call.object->program->result_placements);
}

// XLA counts a program's constants as part of its code, and they are most of it.
void GetCodeSize(ProgramQuery<int64_t>& call) {
  call.answer = call.object->program->executable.Summarize().constant_bytes;
}

struct MemoryUse {
  int64_t code_bytes = 0;
  int64_t argument_bytes = 0;
  int64_t result_bytes = 0;
  int64_t aliased_bytes = 0;
  int64_t temporary_bytes = 0;
};

struct MemoryStats {
  MemoryUse device;
  MemoryUse host;
  int64_t peak_bytes = 0;
  int64_t total_bytes = 0;
  int64_t allocated_bytes = 0;
  int64_t indefinitely_allocated_bytes = 0;
  int64_t peak_unpadded_heap_bytes = 0;
};

void GetMemoryStats(ProgramQuery<MemoryStats>& call) {
  const CompiledProgram& program = *call.object->program;
  const ProgramSummary summary = program.executable.Summarize();
  MemoryUse use = {.code_bytes = summary.constant_bytes,
                   .argument_bytes = summary.parameter_bytes,
                   .result_bytes = summary.result_bytes,
                   .temporary_bytes = summary.arena_bytes};
  for (const size_t index : program.donated_parameters) {
    use.aliased_bytes += program.executable.parameter_types()[index].byte_size();
  }
  const int64_t total = use.argument_bytes + use.result_bytes - use.aliased_bytes + use.temporary_bytes;
  call.answer = {.device = use, .peak_bytes = total, .total_bytes = total, .allocated_bytes = total};
}

}  // namespace

void AddExecutableFunctions(FunctionTable& table) {
  table.Set<Compile>(Slot::kClientCompile);

  table.Set<Destroy>(Slot::kLoadedDestroy);
  table.Set<Execute>(Slot::kLoadedExecute);
  table.Set<Share>(Slot::kLoadedExecutable);
  table.Set<GetDevices>(Slot::kLoadedAddressableDevices);
  table.Set<GetDeviceAssignment>(Slot::kLoadedDeviceAssignment);
  table.Set<GetLogicalDeviceIds>(Slot::kLoadedLogicalDeviceIds);

  table.Set<Destroy>(Slot::kExecutableDestroy);
  table.Set<GetName>(Slot::kExecutableName);
  table.Set<CountOne>(Slot::kExecutableReplicaCount);
  table.Set<CountOne>(Slot::kExecutablePartitionCount);
  table.Set<CountResults>(Slot::kExecutableOutputCount);
  table.Set<GetResultElementTypes>(Slot::kExecutableOutputElementTypes);
  table.Set<GetResultShapes>(Slot::kExecutableOutputDimensions);
  table.Set<GetResultMemoryKinds>(Slot::kExecutableOutputMemoryKinds);
  table.Set<GetParameterMemoryKinds>(Slot::kExecutableParameterMemoryKinds);
  table.Set<GetCodeSize>(Slot::kExecutableCodeSize);
  table.Set<GetMemoryStats>(Slot::kExecutableMemoryStats);
}

}  // namespace berth::pjrt
