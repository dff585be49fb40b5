#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/pjrt/buffer.h"
#include "api/pjrt/client.h"
#include "api/pjrt/compile_options.h"
#include "runtime/parallel_executable.h"

namespace berth::pjrt {

// Strings as the two lists that PJRT asks for.
struct StringList {
  std::vector<const char*> starts;
  std::vector<size_t> lengths;

  void Add(std::string_view text) {
    starts.push_back(text.data());
    lengths.push_back(text.size());
  }
};

// What is known about each of a program's parameters, or of its results.
struct Interface {
  std::vector<int> memory_kind_ids;
  StringList memory_kinds;
  std::vector<std::string> sharding_storage;
  StringList shardings;  // Empty on one device.
};

struct LogicalDeviceId {
  int replica = 0;
  int partition = 0;
};

// An executable with the answers to what a client may ask about it, which must live as long as it does.
class CompiledProgram {
 public:
  CompiledProgram(const Module& module, Client& client, const DeviceRequest& request, const CompileOptions& options);

  // `arguments` and `handles` have a list for each of this process's devices. Donates the arguments that the program
  // asks for, except those at `kept_arguments`. Fills `handles` with the results, and returns the event of the
  // program's end.
  Event Execute(BufferHandle* const* const* arguments, size_t argument_count, std::span<const int64_t> kept_arguments,
                BufferHandle** const* handles) const;

  // What each device runs.
  const Executable& executable() const { return single_ ? *single_ : parallel_->local_executables().front(); }

  Grid grid;
  std::vector<DeviceHandle*> devices;  // Those of this process.
  std::vector<LogicalDeviceId> logical_ids;
  std::string device_assignment;
  std::vector<size_t> donated_parameters;
  Interface parameters;
  Interface results;
  std::vector<int> result_type_numbers;
  std::vector<size_t> result_ranks;
  std::vector<int64_t> result_dims;  // Of all the results, one after another.

 private:
  Event ExecuteOnOne(std::span<BufferHandle* const> arguments, std::span<const int64_t> kept_arguments,
                     BufferHandle** handles) const;
  std::vector<size_t> Donate(std::span<BufferHandle* const> arguments, std::span<const int64_t> kept_arguments) const;
  void HandOver(std::vector<Buffer> outputs, const DeviceHandle& device, BufferHandle** handles) const;

  std::optional<Executable> single_;
  std::optional<ParallelExecutable> parallel_;
};

}  // namespace berth::pjrt
