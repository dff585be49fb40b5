#include "api/devices.h"
#include "base/error.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/tensor_names.h"
#include "import/model.h"
#include "import/tensor_files/tensor_file.h"
#include "runtime/polymorphic_executable.h"
#include "runtime/trace.h"

namespace berth::cli {
namespace {

SharedBytes HostBytes(const Buffer& buffer) {
  const size_t size = buffer.type.byte_size();
  if (buffer.device->info().shares_host_memory) {
    buffer.ready.Wait();
    return {.view = {buffer.memory->address(), size}, .owner = buffer.memory};
  }
  const NewBytes bytes(size);
  CopyToHost(buffer, bytes.view());
  return bytes.Share();
}

std::vector<HostTensor> NameResults(const Function& function, const std::vector<Buffer>& results) {
  const std::vector<std::string> names = ResultNames(function);
  if (names.size() != results.size()) {
    throw Unimplemented("a file cannot hold the model's tuple results").WithAdvice("Export it with flat results.");
  }
  std::vector<HostTensor> tensors;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].type.is_tensor()) continue;
    tensors.push_back({.name = names[i], .type = results[i].type, .bytes = HostBytes(results[i])});
  }
  return tensors;
}

}  // namespace

void Run(const RunOptions& options) {
  const Devices devices = OpenDevices();
  Device& device = FindDevice(devices, options.device);
  const Module module = ReadModelFile(options.model);
  const Inputs inputs(module.entry(), options.inputs);
  inputs.RequireAll();
  const PolymorphicExecutable executable(module, device, {.flush_subnormals = options.flush_subnormals});

  Trace trace;
  const bool is_traced = !options.trace.empty();
  const std::vector<Buffer> results = executable.Run(inputs.ShareWith(device), is_traced ? &trace : nullptr);

  // The results are committed last, so that they exist only if the whole command succeeded.
  AtomicFileWriter output(options.output);
  WriteTensorFile(NameResults(module.entry(), results), output);
  if (is_traced) WriteFile(options.trace, trace.ToJson());
  output.Commit();
}

}  // namespace berth::cli
