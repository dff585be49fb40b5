#include "import/model.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "import/bytecode/reader.h"
#include "import/jax_export.h"
#include "import/text/reader.h"
#include "ir/verifier.h"

namespace berth {
namespace {

// Formats that people may take for a SavedModel. They are known by a few bytes at the front.
void RefuseOtherFormats(std::string_view bytes) {
  constexpr std::string_view kExport = "Load it in Keras, and call model.export(folder).";
  if (bytes.starts_with("PK\3\4"))
    throw Unimplemented("this is a zip archive, such as a .keras file").WithAdvice(std::string(kExport));
  if (bytes.starts_with("\x89HDF")) throw Unimplemented("this is an HDF5 file").WithAdvice(std::string(kExport));
  if (bytes.substr(0, 8).ends_with("TFL3")) {
    throw Unimplemented("this is a TensorFlow Lite file").WithAdvice("Use the SavedModel that it was converted from.");
  }
}

Module Verified(Module module) {
  Verify(module);
  return module;
}

}  // namespace

Error WithoutControlCharacters(const Error& error) {
  std::string summary = error.summary();
  std::ranges::replace_if(
      summary, [](unsigned char c) { return c < ' '; }, '?');
  return Error(error.code(), std::move(summary)).WithAdvice(error.advice());
}

Module ReadModel(std::span<const std::byte> bytes, std::string_view name) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  try {
    RefuseOtherFormats(text);
    if (bytecode::IsBytecode(bytes)) return Verified(bytecode::ReadModule(bytes));
    if (LooksLikeJaxExport(bytes)) return Verified(ReadJaxExport(bytes));
  } catch (const Error& error) {
    throw WithoutControlCharacters(error).WithContext(name);
  }
  return ReadModelText(text, name);
}

Module ReadModelFile(const std::filesystem::path& path) {
  const MappedFile file(path);
  return ReadModel(file.bytes(), path.native());
}

Module ReadModelText(std::string_view text, std::string_view name, int first_line) {
  try {
    return Verified(text::ReadModule(text, name, first_line));
  } catch (const Error& error) {
    throw WithoutControlCharacters(error);
  }
}

std::vector<TextPart> SplitModelText(std::string_view text) {
  std::vector<TextPart> parts;
  size_t part_start = 0;
  int first_line = 1;
  int line_number = 1;
  for (size_t start = 0; start < text.size(); ++line_number) {
    const size_t next = std::min(text.find('\n', start), text.size() - 1) + 1;
    const std::string_view line = text.substr(start, next - start);
    const size_t indent = std::min(line.find_first_not_of(" \t"), line.size());
    const std::string_view content = line.substr(indent, line.find_last_not_of(" \t\r\n") + 1 - indent);
    // MLIR's tools also split at a marker that has been commented out.
    if (content.starts_with("//") && content.ends_with("// -----")) {
      parts.push_back({text.substr(part_start, start - part_start), first_line});
      part_start = next;
      first_line = line_number + 1;
    }
    start = next;
  }
  parts.push_back({text.substr(part_start), first_line});
  return parts;
}

}  // namespace berth
