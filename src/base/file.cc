#include "base/file.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <random>
#include <string>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"

namespace berth {
namespace {

Error ReadError(const std::filesystem::path& path) {
  const int error_number = errno;
  return SystemError(error_number, fmt::format("cannot read {}", path.string()))
      .WithAdvice(error_number == ENOMEM ? "Give the process more memory or address space."
                                         : "Check that the path names a file, and that this user may read it.");
}

std::string ReadToEnd(int descriptor, const std::filesystem::path& path) {
  constexpr size_t kChunkSize = 1 << 16;
  std::string contents;
  while (true) {
    const size_t size = contents.size();
    contents.resize(size + kChunkSize);
    const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, &contents[size], kChunkSize));
    if (count < 0) throw ReadError(path);
    contents.resize(size + count);
    if (count == 0) return contents;
  }
}

// Zeroed pages for `size` bytes and the padding. A file's own mapping cannot supply the padding: touching a page
// that lies wholly beyond a file's end raises SIGBUS.
std::byte* ReservePages(size_t size, int protection, const std::filesystem::path& path) {
  void* address = mmap(nullptr, size + MappedFile::kPadding, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) throw ReadError(path);
  return static_cast<std::byte*>(address);
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw ReadError(path);
  const absl::Cleanup close_file = [descriptor] { close(descriptor); };
  struct stat status = {};
  if (fstat(descriptor, &status) != 0) throw ReadError(path);

  const bool is_device = S_ISBLK(status.st_mode);
  if (is_device) status.st_size = lseek(descriptor, 0, SEEK_END);
  if (status.st_size < 0) throw ReadError(path);

  // The files under /proc claim to be regular and empty, so those are read too.
  if (!(is_device || S_ISREG(status.st_mode)) || status.st_size == 0) {
    const std::string contents = ReadToEnd(descriptor, path);
    size_ = contents.size();
    is_copy_ = true;
    address_ = ReservePages(size_, PROT_READ | PROT_WRITE, path);
    std::memcpy(address_, contents.data(), size_);
    return;
  }
  size_ = status.st_size;
  address_ = ReservePages(size_, PROT_READ, path);
  absl::Cleanup release_pages = [this] { munmap(address_, size_ + kPadding); };
  if (mmap(address_, size_, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor, 0) == MAP_FAILED) throw ReadError(path);
  std::move(release_pages).Cancel();
}

MappedFile::~MappedFile() { munmap(address_, size_ + kPadding); }

void MappedFile::Release() const {
  if (!is_copy_) madvise(address_, size_, MADV_DONTNEED);
}

AtomicFileWriter::AtomicFileWriter(std::filesystem::path path) : path_(std::move(path)), destination_(path_) {
  struct stat status = {};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    if (exists) destination_ = std::filesystem::canonical(path_);
    temporary_ = destination_.parent_path() / fmt::format(".berth-{}-{:08x}", getpid(), std::random_device()());
    const mode_t permissions = exists ? status.st_mode & ACCESSPERMS : DEFFILEMODE;
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  }
  if (descriptor_ < 0) ThrowSystemError();
}

AtomicFileWriter::~AtomicFileWriter() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFileWriter::Write(std::span<const std::byte> bytes) {
  // A signal does not cut short a write to a file, so none is longer than this.
  constexpr size_t kMaxWriteSize = 16 << 20;
  while (!bytes.empty()) {
    Cancellation::Current().ThrowIfCancelled();
    const ssize_t count = write(descriptor_, bytes.data(), std::min(bytes.size(), kMaxWriteSize));
    if (count < 0 && errno != EINTR) ThrowSystemError();
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void AtomicFileWriter::Commit() {
  Cancellation::Current().ThrowIfCancelled();
  // Network file systems report a failed write only here.
  if (close(std::exchange(descriptor_, -1)) != 0) ThrowSystemError();
  if (temporary_.empty()) return;
  if (rename(temporary_.c_str(), destination_.c_str()) != 0) ThrowSystemError();
  temporary_.clear();
}

void AtomicFileWriter::ThrowSystemError() const {
  const int error_number = errno;
  throw SystemError(error_number, fmt::format("cannot write {}", path_.string()))
      .WithAdvice("Name a file in a folder that exists, that this user may write, and that has room.");
}

void WriteFile(const std::filesystem::path& path, std::string_view text) {
  AtomicFileWriter writer(path);
  writer.Write(text);
  writer.Commit();
}

}  // namespace berth
