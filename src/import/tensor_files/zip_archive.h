// Zip archives, which is what .npz files are.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "import/tensor_files/host_tensor.h"

namespace berth {

inline constexpr std::string_view kZipMagic = "PK";

struct ZipEntry {
  std::string name;
  SharedBytes contents;
};

// Verifies every checksum. An entry that is not compressed lies within `file`.
std::vector<ZipEntry> ReadZip(const SharedBytes& file);

struct NewZipEntry {
  std::string name;
  // The contents are these two, one after the other.
  std::string head;
  std::span<const std::byte> body;
};

// Does not compress, and gives the same bytes for the same entries.
void WriteZip(std::span<const NewZipEntry> entries, AtomicFileWriter& writer);

}  // namespace berth
