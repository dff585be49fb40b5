// Stands between the agent and libc, to kill it or to fail its calls. It is loaded with LD_PRELOAD, so the program
// under test is the one that users run.
//
//   FAULTS_KILL_AFTER=N   the process is killed after the Nth call that changes the machine
//   FAULTS_SEED=N         while the file FAULTS_LOG exists, one call in FAULTS_ONE_IN fails and is noted there.
//                         Half of the changes that fail are made first, as when only the answer is lost.

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace {

uint64_t Setting(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : 0;
}

const pid_t kAgent = getpid();
const uint64_t kKillAfter = Setting("FAULTS_KILL_AFTER");
const uint64_t kOneIn = Setting("FAULTS_ONE_IN");
const char* const kLog = std::getenv("FAULTS_LOG");
std::atomic<uint64_t> changes = 0;
std::atomic<uint64_t> random_state = Setting("FAULTS_SEED") << 32;

// SplitMix64.
uint64_t NextRandom() {
  uint64_t value = random_state += 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

bool ShouldFail(const char* name) {
  if (kOneIn == 0 || NextRandom() % kOneIn != 0) return false;
  const long log = syscall(SYS_openat, AT_FDCWD, kLog, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (log < 0) return false;
  syscall(SYS_write, log, name, std::strlen(name));
  syscall(SYS_write, log, "\n", 1);
  syscall(SYS_close, log);
  return true;
}

template <typename Result, typename... Arguments>
Result Call(const char* name, bool is_change, Arguments... arguments) {
  const auto real = reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name));
  if (getpid() != kAgent) return real(arguments...);
  if (ShouldFail(name)) {
    if (is_change && NextRandom() % 2 == 0) real(arguments...);
    errno = EIO;
    return -1;
  }
  const Result result = real(arguments...);
  if (is_change && result >= 0 && ++changes == kKillAfter) kill(kAgent, SIGKILL);
  return result;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones.
extern "C" {

int mount(const char* source, const char* target, const char* type, unsigned long flags, const void* data) {
  return Call<int>("mount", true, source, target, type, flags, data);
}
int move_mount(int from, const char* from_path, int to, const char* to_path, unsigned flags) {
  return Call<int>("move_mount", true, from, from_path, to, to_path, flags);
}
int umount2(const char* target, int flags) { return Call<int>("umount2", true, target, flags); }
int mkdir(const char* path, mode_t mode) { return Call<int>("mkdir", true, path, mode); }
int mkfifo(const char* path, mode_t mode) { return Call<int>("mkfifo", true, path, mode); }
int rmdir(const char* path) { return Call<int>("rmdir", true, path); }
int unlink(const char* path) { return Call<int>("unlink", true, path); }
int link(const char* from, const char* to) { return Call<int>("link", true, from, to); }
int symlink(const char* from, const char* to) { return Call<int>("symlink", true, from, to); }
int rename(const char* from, const char* to) { return Call<int>("rename", true, from, to); }
int chmod(const char* path, mode_t mode) { return Call<int>("chmod", true, path, mode); }
int ftruncate(int file, off_t size) { return Call<int>("ftruncate", true, file, size); }
int fallocate(int file, int mode, off_t start, off_t size) {
  return Call<int>("fallocate", true, file, mode, start, size);
}
int fsync(int file) { return Call<int>("fsync", true, file); }
int fdatasync(int file) { return Call<int>("fdatasync", false, file); }
int stat(const char* path, struct stat* status) { return Call<int>("stat", false, path, status); }
ssize_t readlink(const char* path, char* text, size_t size) {
  return Call<ssize_t>("readlink", false, path, text, size);
}
ssize_t pread(int file, void* bytes, size_t size, off_t start) {
  return Call<ssize_t>("pread", false, file, bytes, size, start);
}

// A write to a file is a step only once the file is renamed into place. One to a device is a step in itself.
ssize_t write(int file, const void* bytes, size_t size) {
  struct stat status = {};
  if (file <= STDERR_FILENO || fstat(file, &status) != 0 || S_ISFIFO(status.st_mode))
    return syscall(SYS_write, file, bytes, size);
  return Call<ssize_t>("write", S_ISBLK(status.st_mode), file, bytes, size);
}

// The parent is killed while its child, such as mkfs, runs.
pid_t fork() {
  const auto real = reinterpret_cast<pid_t (*)()>(dlsym(RTLD_NEXT, "fork"));
  if (ShouldFail("fork")) {
    errno = EAGAIN;
    return -1;
  }
  const pid_t child = real();
  if (child > 0 && ++changes == kKillAfter) {
    usleep(3000);
    kill(kAgent, SIGKILL);
  }
  return child;
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  return Call<int>("open", false, path, flags, mode);
}

int ioctl(int file, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  return Call<int>("ioctl", request == LOOP_CONFIGURE || request == LOOP_CLR_FD, file, request, argument);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
