#include "base/file.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/interruption.h"
#include "cli/open_model.h"
#include "import/tensor_files/tensor_file.h"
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

std::vector<HostTensor> NameResults(const Signature& signature, const std::vector<Buffer>& results) {
  std::vector<HostTensor> tensors;
  for (size_t i = 0; i < results.size(); ++i) {
    tensors.push_back({.name = signature.outputs[i].name, .type = results[i].type, .bytes = HostBytes(results[i])});
  }
  return tensors;
}

}  // namespace

void Run(const RunOptions& options) {
  OpenModel model(options);
  const Inputs inputs(model.signature, options.inputs);
  inputs.RequireAll();

  const Interruption interruption;
  Trace trace;
  const bool is_traced = !options.trace.empty();
  const std::vector<Buffer> results =
      model.session.Run(model.signature, inputs.ShareWith(model.device), is_traced ? &trace : nullptr);

  // The results are committed last, so that they exist only if the whole command succeeded.
  AtomicFileWriter output(options.output);
  WriteTensorFile(NameResults(model.signature, results), output);
  if (is_traced) WriteFile(options.trace, trace.ToJson());
  output.Commit();
}

}  // namespace berth::cli
