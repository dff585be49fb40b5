// The safetensors format: the length of a JSON index, the index, and then every tensor's elements.
#pragma once

#include <span>
#include <vector>

#include "base/file.h"
#include "import/tensor_files/host_tensor.h"

namespace berth {

// The format has no magic number, so this looks for the index's opening brace.
bool LooksLikeSafetensors(std::span<const std::byte> file);
// The tensors lie within `file`. `is_on_device`: other bytes may follow them.
std::vector<HostTensor> ReadSafetensors(const SharedBytes& file, bool is_on_device);
void WriteSafetensors(std::span<const HostTensor> tensors, AtomicFileWriter& writer);

}  // namespace berth
