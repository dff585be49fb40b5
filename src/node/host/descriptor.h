// File descriptors, and system calls that throw when they fail.
#pragma once

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace berth::node {

using Path = std::filesystem::path;
using Strings = std::vector<std::string>;

// Throws errno as "cannot `verb` `subject`".
[[noreturn]] void ThrowErrno(std::string_view verb, const Path& subject);

// Returns the result of a system call, unless it is negative.
template <typename Result>
Result Check(Result result, std::string_view verb, const Path& subject) {
  if (result < 0) ThrowErrno(verb, subject);
  return result;
}

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  // Leaves errno alone, so that a temporary can end between a call and its check.
  ~Descriptor() {
    const int error_number = errno;
    if (number_ >= 0) close(number_);
    errno = error_number;
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  // Names the open file itself, whatever has happened to its path since.
  Path path() const { return "/proc/self/fd/" + std::to_string(number_); }

 private:
  int number_ = -1;
};

// A file that these create is root's alone. The first leaves errno to the caller.
Descriptor TryOpen(const Path& path, int flags);
Descriptor Open(const Path& path, int flags);
// Empty if nothing is at `path`.
Descriptor OpenIfPresent(const Path& path, int flags);

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};
Pipe MakePipe();

// Appends what one read gives. Returns false at the end of the file, and when a non-blocking one has nothing.
bool ReadSome(const Descriptor& file, std::string& text, const Path& name);
void WriteAll(int descriptor, std::string_view text, const Path& name);

// An exclusive lock, between threads as well as processes. The kernel drops it when its holder dies.
class FileLock {
 public:
  // Waits for the lock on a file, which is made if need be.
  explicit FileLock(const Path& path);
  FileLock(FileLock&&) = default;
  ~FileLock();

  // Does not wait: the result is false if another has the lock.
  static FileLock Try(const Path& path);
  explicit operator bool() const { return static_cast<bool>(file_); }

 private:
  FileLock() = default;

  Descriptor file_;
};

}  // namespace berth::node
