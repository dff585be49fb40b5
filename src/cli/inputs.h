// Matches the tensors in files with a model's arguments.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/session.h"
#include "import/tensor_files/host_tensor.h"

namespace berth::cli {

class Inputs {
 public:
  // Named tensors go to the arguments of those names, and the others fill the remaining arguments in order. Throws if
  // a tensor does not fit its argument.
  Inputs(const Signature& signature, std::span<const std::string> paths);

  // Throws an error that names the arguments which have no tensor, if there are any.
  void RequireAll() const;
  // Gives each such argument repeatable values: floats between -1 and 1, and zero for the rest, which is a valid index.
  void MakeUpMissing();

  // Whether every unknown dimension has got its size from a tensor.
  bool has_static_shapes() const;
  // Tensors that lie in a mapped file stay there if the device can use them. An argument that has no tensor gets a
  // buffer without memory.
  std::vector<Buffer> ShareWith(Device& device) const;

 private:
  const TensorSpec& spec(size_t index) const { return signature_->inputs[index]; }
  bool is_static(size_t index) const { return spec(index).has_rank && spec(index).type.is_static(); }
  std::vector<size_t> Missing() const;
  void Bind(size_t index, HostTensor tensor, const std::string& path);

  const Signature* signature_;
  std::vector<std::optional<HostTensor>> tensors_;  // One for each argument.
  // Not an error in itself, since files of weights often hold more than one model needs.
  std::vector<std::string> unmatched_names_;
};

}  // namespace berth::cli
