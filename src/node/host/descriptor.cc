#include "node/host/descriptor.h"

#include <sys/file.h>

#include <array>

namespace berth::node {

void ThrowErrno(std::string_view verb, const Path& subject) {
  const int error_number = errno;
  throw SystemError(error_number, fmt::format("cannot {} {}", verb, subject.string()));
}

Descriptor TryOpen(const Path& path, int flags) { return Descriptor(open(path.c_str(), flags | O_CLOEXEC, 0600)); }

Descriptor Open(const Path& path, int flags) {
  Descriptor file = TryOpen(path, flags);
  Check(file.get(), "open", path);
  return file;
}

Descriptor OpenIfPresent(const Path& path, int flags) {
  Descriptor file = TryOpen(path, flags);
  if (!file && errno != ENOENT && errno != ENOTDIR) ThrowErrno("open", path);
  return file;
}

Pipe MakePipe() {
  std::array<int, 2> ends = {};
  Check(pipe2(ends.data(), O_CLOEXEC), "make", "a pipe");
  return {.reader = Descriptor(ends[0]), .writer = Descriptor(ends[1])};
}

bool ReadSome(const Descriptor& file, std::string& text, const Path& name) {
  std::array<char, 16384> chunk;
  const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), chunk.data(), chunk.size()));
  if (count < 0 && errno == EAGAIN) return false;
  text.append(chunk.data(), Check(count, "read", name));
  return count > 0;
}

void WriteAll(int descriptor, std::string_view text, const Path& name) {
  while (!text.empty()) {
    text.remove_prefix(Check(TEMP_FAILURE_RETRY(write(descriptor, text.data(), text.size())), "write", name));
  }
}

FileLock::FileLock(const Path& path) : file_(Open(path, O_RDONLY | O_CREAT)) {
  Check(TEMP_FAILURE_RETRY(flock(file_.get(), LOCK_EX)), "lock", path);
}

// Closing is not enough: a child that another thread has just forked has a copy of the descriptor.
FileLock::~FileLock() {
  if (file_) flock(file_.get(), LOCK_UN);
}

// This kind of lock is not inherited, so a child that a killed agent had just forked cannot keep its successor out.
FileLock FileLock::Try(const Path& path) {
  FileLock lock;
  Descriptor file = Open(path, O_WRONLY | O_CREAT);
  if (lockf(file.get(), F_TLOCK, 0) == 0) {
    lock.file_ = std::move(file);
  } else if (errno != EAGAIN && errno != EACCES) {
    ThrowErrno("lock", path);
  }
  return lock;
}

}  // namespace berth::node
