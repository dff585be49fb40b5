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
  const Module module = ReadModel(call.source->code.span(), "the program");
  const CompileOptions options = ReadCompileOptions(ToStringView(call.options));
  call.executable =
      new ExecutableHandle{std::make_shared<const CompiledProgram>(module, *call.client, request, options)};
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
  const CompiledProgram& program = *call.executable->program;
  if (call.device_count != program.devices.size()) {
    throw InvalidArgument("the program is for {} of this process's devices, and got arguments for {}",
                          program.devices.size(), call.device_count);
  }
  const Event done =
      program.Execute(call.arguments, call.argument_count, call.options->kept_arguments.span(), call.results);
  for (size_t i = 0; call.done != nullptr && i < call.device_count; ++i) call.done[i] = new Event(done);
}

template <typename Answer>
using ProgramQuery = Query<ExecutableHandle, Answer>;

void Destroy(Action<ExecutableHandle>& call) { delete call.object; }
void Share(ProgramQuery<ExecutableHandle*>& call) { call.answer = new ExecutableHandle(*call.object); }
void GetName(ProgramQuery<Text>& call) { call.answer = ArrayOf(call.object->program->executable().name()); }
void CountReplicas(ProgramQuery<size_t>& call) { call.answer = call.object->program->grid.replicas; }
void CountPartitions(ProgramQuery<size_t>& call) { call.answer = call.object->program->grid.partitions; }
void CountResults(ProgramQuery<size_t>& call) { call.answer = call.object->program->result_ranks.size(); }
void GetDevices(ProgramQuery<Array<DeviceHandle*>>& call) { call.answer = ArrayOf(call.object->program->devices); }

void GetDeviceAssignment(ProgramQuery<Loan<Text>>& call) {
  call.answer = {.value = ArrayOf(call.object->program->device_assignment)};
}

void GetLogicalDeviceIds(ProgramQuery<Array<LogicalDeviceId>>& call) {
  call.answer = ArrayOf(call.object->program->logical_ids);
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

template <Interface CompiledProgram::*kInterface, StringList Interface::*kList>
void GetStrings(ProgramQuery<Strings>& call) {
  const StringList& list = *call.object->program.*kInterface.*kList;
  call.answer = {list.starts.size(), list.starts.data(), list.lengths.data()};
}

struct ShardingsExtension {
  static constexpr int kShardingsKind = 19;

  size_t struct_size = sizeof(ShardingsExtension);
  int kind = kShardingsKind;
  void* next = nullptr;
  FunctionTable::Function of_parameters =
      FunctionTable::Wrap<GetStrings<&CompiledProgram::parameters, &Interface::shardings>>();
  FunctionTable::Function of_results =
      FunctionTable::Wrap<GetStrings<&CompiledProgram::results, &Interface::shardings>>();
};

// XLA counts a program's constants as part of its code, and they are most of it.
void GetCodeSize(ProgramQuery<int64_t>& call) {
  call.answer = call.object->program->executable().Summarize().constant_bytes;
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
  const ProgramSummary summary = program.executable().Summarize();
  MemoryUse use = {.code_bytes = summary.constant_bytes,
                   .argument_bytes = summary.parameter_bytes,
                   .result_bytes = summary.result_bytes,
                   .temporary_bytes = summary.arena_bytes};
  for (const size_t index : program.donated_parameters) {
    use.aliased_bytes += program.executable().parameter_types()[index].byte_size();
  }
  const int64_t total = use.argument_bytes + use.result_bytes - use.aliased_bytes + use.temporary_bytes;
  call.answer = {.device = use, .peak_bytes = total, .total_bytes = total, .allocated_bytes = total};
}

}  // namespace

void AddExecutableFunctions(FunctionTable& table) {
  static ShardingsExtension shardings = {.next = table.extensions()};
  table.SetExtensions(&shardings);
  table.Set<Compile>(Slot::kClientCompile);

  table.Set<Destroy>(Slot::kLoadedDestroy);
  table.Set<Execute>(Slot::kLoadedExecute);
  table.Set<Share>(Slot::kLoadedExecutable);
  table.Set<GetDevices>(Slot::kLoadedAddressableDevices);
  table.Set<GetDeviceAssignment>(Slot::kLoadedDeviceAssignment);
  table.Set<GetLogicalDeviceIds>(Slot::kLoadedLogicalDeviceIds);

  table.Set<Destroy>(Slot::kExecutableDestroy);
  table.Set<GetName>(Slot::kExecutableName);
  table.Set<CountReplicas>(Slot::kExecutableReplicaCount);
  table.Set<CountPartitions>(Slot::kExecutablePartitionCount);
  table.Set<CountResults>(Slot::kExecutableOutputCount);
  table.Set<GetResultElementTypes>(Slot::kExecutableOutputElementTypes);
  table.Set<GetResultShapes>(Slot::kExecutableOutputDimensions);
  table.Set<GetStrings<&CompiledProgram::results, &Interface::memory_kinds>>(Slot::kExecutableOutputMemoryKinds);
  table.Set<GetStrings<&CompiledProgram::parameters, &Interface::memory_kinds>>(Slot::kExecutableParameterMemoryKinds);
  table.Set<GetCodeSize>(Slot::kExecutableCodeSize);
  table.Set<GetMemoryStats>(Slot::kExecutableMemoryStats);
}

}  // namespace berth::pjrt
