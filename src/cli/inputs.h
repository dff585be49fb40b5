// Matches the tensors in files with a model's arguments.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compile/options.h"
#include "import/tensor_files/host_tensor.h"
#include "ir/ir.h"
#include "runtime/buffer.h"

namespace berth::cli {

class Inputs {
 public:
  // Named tensors go to the arguments of those names, and the others fill the remaining arguments in order. Throws if
  // a tensor does not fit its argument.
  Inputs(const Function& function, std::span<const std::string> paths);

  // Throws an error that names the arguments which have no tensor, if there are any.
  void RequireAll() const;
  // Gives each such argument repeatable values: floats between -1 and 1, and zero for the rest, which is a valid index.
  void MakeUpMissing();

  bool is_complete() const { return Missing().empty(); }
  // Whether every unknown dimension has got its size from a tensor.
  bool has_static_shapes() const;
  CompileOptions compile_options() const;
  // Needs a tensor for every argument. Those that lie in a mapped file stay there if the device can use them.
  std::vector<Buffer> ShareWith(Device& device) const;

 private:
  const Type& declared_type(size_t index) const { return function_->body.arguments[index]->type; }
  std::vector<size_t> Missing() const;
  void Bind(size_t index, HostTensor tensor, const std::string& path);

  const Function* function_;
  std::vector<std::optional<HostTensor>> tensors_;  // One for each argument.
  // Not an error in itself, since files of weights often hold more than one model needs.
  std::vector<std::string> unmatched_names_;
};

}  // namespace berth::cli
