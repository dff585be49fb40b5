#include "node/host/mounts.h"

#include <libmount/libmount.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include <cstdlib>
#include <memory>

#include "node/host/files.h"

namespace berth::node {
namespace {

std::optional<struct statx> Examine(const Path& path) {
  struct statx status = {};
  const int flags = AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC;
  if (statx(AT_FDCWD, path.c_str(), flags, STATX_TYPE, &status) == 0) return status;
  if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
  ThrowErrno("examine", path);
}

// Opens a folder within `folder` unless it is a link or lies on another mount.
Descriptor OpenOnSameMount(const Descriptor& folder, const std::string& name, const Path& shown) {
  const open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_XDEV | RESOLVE_NO_SYMLINKS};
  return Descriptor(Check(syscall(SYS_openat2, folder.get(), name.c_str(), &how, sizeof(how)), "enter", shown));
}

// Each step goes through an open folder, so neither a long path nor a folder swapped for a link can mislead it.
void RemoveEntry(const Descriptor& folder, const std::string& name, const Path& shown) {
  const Path entry = folder.path() / name;
  if (unlink(entry.c_str()) == 0 || errno == ENOENT) return;
  Unmount(entry);
  if (unlink(entry.c_str()) == 0) return;
  if (errno != EISDIR) ThrowErrno("remove", shown);
  const Descriptor inner = OpenOnSameMount(folder, name, shown);
  for (const std::string& child : ListFolder(inner.path())) RemoveEntry(inner, child, shown / child);
  Check(rmdir(entry.c_str()), "remove", shown);
}

}  // namespace

bool IsMountPoint(const Path& path) {
  const std::optional<struct statx> status = Examine(path);
  return status && (status->stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

void Mount(const std::string& source, const Path& target, const std::string& type, const std::string& options) {
  unsigned long flags = 0;
  char* own_options = nullptr;
  if (mnt_optstr_get_flags(options.c_str(), &flags, mnt_get_builtin_optmap(MNT_LINUX_MAP)) != 0 ||
      mnt_split_optstr(options.c_str(), nullptr, nullptr, &own_options, 0, 0) != 0) {
    throw InvalidArgument("cannot read the mount options {:?}", options);
  }
  const std::unique_ptr<char, void (*)(void*)> owner(own_options, std::free);
  if ((flags & (MS_BIND | MS_MOVE | MS_REMOUNT | MS_SHARED | MS_SLAVE | MS_PRIVATE | MS_UNBINDABLE)) != 0) {
    throw InvalidArgument("the mount options {:?} do not mount a filesystem", options)
        .WithAdvice("Leave out bind, move, remount and the options for propagation.");
  }
  if (mount(source.c_str(), target.c_str(), type.c_str(), flags, own_options) != 0) {
    const int error_number = errno;
    throw SystemError(error_number, fmt::format("cannot mount {} as {} with options {:?}", source, type, options))
        .WithAdvice("The kernel's log (dmesg) gives the reason.");
  }
}

void TestMount(const Path& device, const std::string& type, const Strings& flags) {
  const Descriptor context(Check(fsopen(type.c_str(), FSOPEN_CLOEXEC), "find the kernel's driver for", type));
  Check(fsconfig(context.get(), FSCONFIG_SET_STRING, "source", device.c_str(), 0), "name", device);
  for (const std::string& flag : flags) {
    Check(fsconfig(context.get(), FSCONFIG_SET_FLAG, flag.c_str(), nullptr, 0), "set the mount option", flag);
  }
  if (fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0) return;
  throw Error(ErrorCode::kDataLoss, SystemError(errno, "the kernel cannot mount it").summary());
}

void Bind(const Path& source, const Path& target, bool is_read_only) {
  const Descriptor tree(
      Check(open_tree(AT_FDCWD, source.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC), "bind", source));
  if (is_read_only) {
    mount_attr change = {.attr_set = MOUNT_ATTR_RDONLY};
    Check(mount_setattr(tree.get(), "", AT_EMPTY_PATH, &change, sizeof(change)), "make read-only", source);
  }
  if (S_ISDIR(Stat(tree.path()).value().st_mode)) {
    MakeFolders(target);
  } else {
    MakeFile(target);
  }
  Check(move_mount(tree.get(), "", AT_FDCWD, target.c_str(), MOVE_MOUNT_F_EMPTY_PATH), "mount on", target);
}

// Asks the kernel to unmount, rather than whether something is mounted: a filesystem whose device has failed answers
// no questions. Mounts can be stacked, hence the loop.
void Unmount(const Path& target) {
  while (true) {
    if (umount2(target.c_str(), UMOUNT_NOFOLLOW) == 0) continue;
    if (errno == EINVAL || errno == ENOENT) return;
    if (errno != EBUSY) ThrowErrno("unmount", target);
    // Something is open or mounted below. A mount below may be a shared copy of one that belongs to the host, which
    // would go with it unless they are parted first.
    Check(mount(nullptr, target.c_str(), nullptr, MS_REC | MS_PRIVATE, nullptr), "make private", target);
    Check(umount2(target.c_str(), UMOUNT_NOFOLLOW | MNT_DETACH), "unmount", target);
  }
}

bool IsOnSharedMount(const Path& path) {
  struct statx status = {};
  Check(statx(AT_FDCWD, path.c_str(), 0, STATX_MNT_ID, &status), "examine", path);
  const std::unique_ptr<libmnt_table, void (*)(libmnt_table*)> table(mnt_new_table_from_file("/proc/self/mountinfo"),
                                                                     mnt_unref_table);
  if (table == nullptr) ThrowErrno("read", "/proc/self/mountinfo");
  const auto has_id = [](libmnt_fs* mount, void* id) -> int { return mnt_fs_get_id(mount) == *static_cast<int*>(id); };
  const std::unique_ptr<libmnt_iter, void (*)(libmnt_iter*)> cursor(mnt_new_iter(MNT_ITER_FORWARD), mnt_free_iter);
  int id = static_cast<int>(status.stx_mnt_id);
  libmnt_fs* mount = nullptr;
  unsigned long propagation = 0;
  return mnt_table_find_next_fs(table.get(), cursor.get(), has_id, &id, &mount) == 0 &&
         mnt_fs_get_propagation(mount, &propagation) == 0 && (propagation & MS_SHARED) != 0;
}

void MakeShared(const Path& folder) {
  if (IsOnSharedMount(folder)) return;
  if (!IsMountPoint(folder)) {
    Check(mount(folder.c_str(), folder.c_str(), nullptr, MS_BIND | MS_REC, nullptr), "bind", folder);
  }
  Check(mount(nullptr, folder.c_str(), nullptr, MS_SHARED | MS_REC, nullptr), "share", folder);
}

void RemoveTree(const Path& path) {
  const Descriptor folder = OpenIfPresent(path.parent_path(), O_PATH | O_DIRECTORY);
  if (folder) RemoveEntry(folder, path.filename(), path);
}

}  // namespace berth::node
