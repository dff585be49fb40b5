// Reading whole files without a copy, and writing them all or not at all.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

namespace berth {

// A file's contents, read-only. They start on a page boundary and are followed by kPadding readable bytes, so that a
// tensor at the very end can be used in place by kernels that load whole vectors.
class MappedFile {
 public:
  static constexpr size_t kPadding = 64;

  // Maps a regular file or a block device, and reads anything else, such as a pipe, to its end.
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return {address_, size_}; }
  std::string_view text() const { return {reinterpret_cast<const char*>(address_), size_}; }
  // Stops the pages read so far from counting as this process's memory. They come back when they are read again.
  void Release() const;

 private:
  std::byte* address_ = nullptr;
  size_t size_ = 0;
  bool is_copy_ = false;
};

// Writes beside `path` and renames on Commit, so `path` holds either what it held before or the whole new contents.
// A pipe or device, which cannot be replaced, is written directly.
class AtomicFileWriter {
 public:
  explicit AtomicFileWriter(std::filesystem::path path);
  AtomicFileWriter(const AtomicFileWriter&) = delete;
  AtomicFileWriter& operator=(const AtomicFileWriter&) = delete;
  // Discards what was written unless it was committed.
  ~AtomicFileWriter();

  const std::filesystem::path& path() const { return path_; }
  void Write(std::span<const std::byte> bytes);
  void Write(std::string_view text) { Write(std::as_bytes(std::span(text))); }
  void Commit();

 private:
  [[noreturn]] void ThrowSystemError() const;

  std::filesystem::path path_;
  std::filesystem::path destination_;  // `path_` with its links followed.
  std::filesystem::path temporary_;    // Empty once committed, and when writing directly.
  int descriptor_ = -1;
};

// Writes all of `text` or nothing.
void WriteFile(const std::filesystem::path& path, std::string_view text);

}  // namespace berth
