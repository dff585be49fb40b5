#include "node/host/loop_device.h"

#include <absl/functional/function_ref.h>
#include <linux/loop.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mount.h>

#include <csignal>
#include <cstring>
#include <mutex>

#include "node/host/files.h"
#include "node/host/waiting.h"

namespace berth::node {
namespace {

constexpr const char* kControl = "/dev/loop-control";

std::string TagOf(const Path& note) { return "berth-" + Digest(note.string()); }

bool HasTag(const Descriptor& device, const std::string& tag, const Path& name) {
  loop_info64 info = {};
  if (ioctl(device.get(), LOOP_GET_STATUS64, &info) == 0) return reinterpret_cast<char*>(info.lo_file_name) == tag;
  if (errno == ENXIO) return false;
  ThrowErrno("examine", name);
}

// Empty unless the device that the note names has its tag.
Descriptor OpenNoted(const Path& note) {
  const std::optional<Path> name = ReadLink(note);
  if (!name) return {};
  Descriptor device = TryOpen(*name, O_RDONLY);
  if (!device && errno != ENOENT && errno != ENXIO) ThrowErrno("open", *name);
  return device && HasTag(device, TagOf(note), *name) ? std::move(device) : Descriptor();
}

// The lock lasts as long as the loop device has the file. It does not reveal a device that losetup made, but a lease
// does, being granted only if no one else has the file open in a conflicting way. Not every filesystem has leases.
bool TakeFile(const Descriptor& file, bool is_read_only, const Path& name) {
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) ThrowErrno("lock", name);
    return false;
  }
  fcntl(file.get(), F_SETSIG, SIGURG);  // The usual signal for a broken lease would end the process.
  if (fcntl(file.get(), F_SETLEASE, is_read_only ? F_RDLCK : F_WRLCK) != 0) return errno != EAGAIN;
  fcntl(file.get(), F_SETLEASE, F_UNLCK);
  return true;
}

// A discard would punch a hole in the file, and so give up space that was reserved. Where /sys is read-only this
// fails, and the space is only reserved again each time the file is attached.
void ForbidDiscards(const BlockDevice& device) {
  const Descriptor limit = TryOpen(device.sysfs() / "queue/discard_max_bytes", O_WRONLY);
  [[maybe_unused]] const ssize_t count = write(limit.get(), "0", 1);
}

// The kernel keeps that setting for the device's next user, and some kernels refuse to take it back. So the device is
// replaced, unless someone has it already.
void Renew(const std::string& name) {
  const long index = std::strtol(&name[std::strlen("loop")], nullptr, 10);
  const Descriptor control = TryOpen(kControl, O_RDWR);
  if (ioctl(control.get(), LOOP_CTL_REMOVE, index) >= 0) ioctl(control.get(), LOOP_CTL_ADD, index);
}

// Another process can take the free device first, so this tries until it has one.
Descriptor Configure(const Descriptor& backing, uint32_t flags, const std::string& tag,
                     absl::FunctionRef<void(const Path&)> announce) {
  // A filesystem depends on the sector size, so a device's is passed on and a file's is always the same.
  int sector_size = 512;
  if (BlockDevice::At(backing.path())) Check(ioctl(backing.get(), BLKSSZGET, &sector_size), "examine", "a device");
  loop_config config = {.fd = static_cast<uint32_t>(backing.get()), .block_size = static_cast<uint32_t>(sector_size)};
  // Direct I/O keeps data out of the page cache a second time. The kernel drops the flag where it cannot be had.
  config.info.lo_flags = flags | LO_FLAGS_DIRECT_IO;
  tag.copy(reinterpret_cast<char*>(config.info.lo_file_name), LO_NAME_SIZE - 1);

  static std::mutex one_at_a_time;
  const Descriptor control = Open(kControl, O_RDWR);
  Descriptor device;
  const bool is_attached = WaitUntil(seconds(10), [&] {
    const std::lock_guard lock(one_at_a_time);
    const Path name =
        fmt::format("/dev/loop{}", Check(ioctl(control.get(), LOOP_CTL_GET_FREE), "get", "a loop device"));
    announce(name);
    device = TryOpen(name, O_RDWR);
    if (device && ioctl(device.get(), LOOP_CONFIGURE, &config) == 0) return true;
    if (errno != EBUSY && errno != ENXIO && errno != ENOENT) ThrowErrno("attach", name);
    return false;
  });
  if (!is_attached) throw SystemError(EBUSY, "cannot get a loop device").WithAdvice("Check that /dev is the host's.");
  return device;
}

}  // namespace

std::optional<BlockDevice> LoopDevice::Find() const {
  const Descriptor device = OpenNoted(note_);
  return device ? BlockDevice::At(device.path()) : std::nullopt;
}

BlockDevice LoopDevice::Attach(const Path& backing, bool is_read_only) const {
  const std::optional<BlockDevice> found = Find();
  const BlockDevice device = found ? *found : AttachNew(backing, is_read_only);
  if (!is_read_only) ForbidDiscards(device);
  return device;
}

BlockDevice LoopDevice::AttachNew(const Path& backing, bool is_read_only) const {
  const Descriptor file = Open(backing, is_read_only ? O_RDONLY : O_RDWR);
  if (!BlockDevice::At(backing) && !WaitUntil(seconds(1), [&] { return TakeFile(file, is_read_only, backing); })) {
    throw FailedPrecondition("{} is in use: another process or loop device has it open", backing.string())
        .WithAdvice(
            fmt::format("`losetup --associated {}` shows its loop devices. End that use first.", backing.string()));
  }
  const Descriptor device = Configure(file, is_read_only ? LO_FLAGS_READ_ONLY : 0, TagOf(note_), [&](const Path& name) {
    RemoveFile(note_);
    Check(symlink(name.c_str(), note_.c_str()), "write", note_);
  });
  return BlockDevice::At(device.path()).value();
}

void LoopDevice::Detach() const {
  if (const std::optional<BlockDevice> found = Find()) {
    found->RequireUnused();
    const bool is_writable = ReadAttribute(found->sysfs() / "ro") == "0";
    // The tag is checked again on the descriptor that is used. The kernel detaches when the last opener has gone.
    if (const Descriptor device = OpenNoted(note_)) Check(ioctl(device.get(), LOOP_CLR_FD), "detach", found->node());
    if (!WaitUntil(seconds(2), [&] { return !Find(); })) {
      throw FailedPrecondition("{} is still open", found->node().string())
          .WithAdvice(fmt::format("End the process that `fuser {}` shows.", found->node().string()));
    }
    if (is_writable) Renew(ReadLink(note_).value().filename());
  }
  RemoveFile(note_);
}

ReadOnlyView::ReadOnlyView(const Path& backing)
    : device(Configure(Open(backing, O_RDONLY), LO_FLAGS_READ_ONLY | LO_FLAGS_AUTOCLEAR, "berth-view",
                       [](const Path&) {})) {}

void RefreshLoopCapacity(const BlockDevice& device) {
  Check(ioctl(Open(device.node(), O_RDONLY).get(), LOOP_SET_CAPACITY), "resize", device.node());
}

}  // namespace berth::node
