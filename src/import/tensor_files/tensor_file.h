// Files of tensors: .npy, .npz and .safetensors.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "base/file.h"
#include "import/tensor_files/host_tensor.h"

namespace berth {

// Tells the formats apart by content. The tensors stay in the mapped file wherever its format allows, and always have
// MappedFile::kPadding readable bytes after them.
std::vector<HostTensor> ReadTensorFile(const std::filesystem::path& path);

// Writes .npy or .safetensors if the writer's path ends that way, and .npz otherwise. The caller commits.
void WriteTensorFile(std::span<const HostTensor> tensors, AtomicFileWriter& writer);

}  // namespace berth
