#include "import/tensor_files/tensor_file.h"

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "import/tensor_files/little_endian.h"
#include "import/tensor_files/npy.h"
#include "import/tensor_files/safetensors.h"
#include "import/tensor_files/zip_archive.h"

namespace berth {
namespace {

constexpr std::string_view kNpyExtension = ".npy";

std::vector<HostTensor> ReadNpz(const SharedBytes& file) {
  std::vector<HostTensor> tensors;
  for (const ZipEntry& entry : ReadZip(file)) {
    const bool has_extension = entry.name.ends_with(kNpyExtension);
    // Archivers add folders and notes of their own, and macOS a "._" twin of each file.
    const bool is_clutter = !has_extension || entry.name.starts_with("__MACOSX/");
    if (is_clutter && !AsText(entry.contents.view).starts_with(kNpyMagic)) continue;
    try {
      tensors.push_back(ReadNpy(entry.contents));
    } catch (const Error& error) {
      throw error.WithContext(entry.name);
    }
    tensors.back().name = entry.name.substr(0, entry.name.size() - (has_extension ? kNpyExtension.size() : 0));
  }
  return tensors;
}

void WriteNpz(std::span<const HostTensor> tensors, AtomicFileWriter& writer) {
  std::vector<NewZipEntry> entries;
  for (const HostTensor& tensor : tensors) {
    entries.push_back({.name = tensor.name + std::string(kNpyExtension),
                       .head = NpyPreamble(tensor.type),
                       .body = tensor.bytes.view});
  }
  WriteZip(entries, writer);
}

void WriteNpy(std::span<const HostTensor> tensors, AtomicFileWriter& writer) {
  if (tensors.size() != 1) {
    throw InvalidArgument("{}: a .npy file holds one array, and there are {}", writer.path().string(), tensors.size())
        .WithAdvice("Write a .npz or .safetensors file instead.");
  }
  writer.Write(NpyPreamble(tensors[0].type));
  writer.Write(tensors[0].bytes.view);
}

std::vector<HostTensor> ReadTensors(const SharedBytes& file, bool is_on_device) {
  const std::string_view text = AsText(file.view);
  if (text.starts_with(kNpyMagic)) return {ReadNpy(file, is_on_device)};
  // Tested before zip, because the length that starts a safetensors file can happen to spell zip's magic.
  if (LooksLikeSafetensors(file.view)) return ReadSafetensors(file, is_on_device);
  if (is_on_device) {
    // A zip archive is read from its end, which on a device is not known.
    throw InvalidArgument("the device does not start with a .npy or .safetensors file")
        .WithAdvice("Copy one to the start of the device, with dd or cat.");
  }
  if (text.starts_with(kZipMagic)) return ReadNpz(file);
  if (text.empty()) throw DataLoss("the file is empty");
  throw InvalidArgument("this is not a .npy, .npz or .safetensors file: it starts with {:?}", text.substr(0, 24))
      .WithAdvice("Save the array with numpy.save, numpy.savez or safetensors, and check that it was copied whole.");
}

}  // namespace

std::vector<HostTensor> ReadTensorFile(const std::filesystem::path& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  try {
    return ReadTensors({.view = file->bytes(), .owner = file}, std::filesystem::is_block_file(path));
  } catch (const Error& error) {
    throw error.WithContext(path.string());
  }
}

void WriteTensorFile(std::span<const HostTensor> tensors, AtomicFileWriter& writer) {
  const std::string extension = writer.path().extension();
  if (extension == kNpyExtension) {
    WriteNpy(tensors, writer);
  } else if (extension == ".safetensors") {
    WriteSafetensors(tensors, writer);
  } else {
    WriteNpz(tensors, writer);
  }
}

}  // namespace berth
