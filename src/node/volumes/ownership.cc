#include "node/volumes/ownership.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

#include "node/host/files.h"

namespace berth::node {
namespace {

mode_t WantedMode(const struct stat& status, const GroupOwnership& ownership) {
  const mode_t mode = (status.st_mode & ALLPERMS) | (ownership.is_read_only ? 0440 : 0660);
  return S_ISDIR(status.st_mode) ? mode | S_ISGID | 0110 : mode;
}

bool IsRight(const struct stat& status, const GroupOwnership& ownership) {
  return status.st_gid == ownership.group &&
         (S_ISLNK(status.st_mode) || (status.st_mode & ALLPERMS) == WantedMode(status, ownership));
}

void Visit(const Descriptor& file, const Path& shown, const GroupOwnership& ownership) {
  struct stat status = {};
  Check(fstat(file.get(), &status), "examine", shown);
  for (const std::string& name : S_ISDIR(status.st_mode) ? ListFolder(file.path()) : Strings()) {
    const open_how how = {.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, .resolve = RESOLVE_NO_XDEV};
    const Descriptor child(static_cast<int>(syscall(SYS_openat2, file.get(), name.c_str(), &how, sizeof(how))));
    if (!child && (errno == ENOENT || errno == EXDEV)) continue;
    Check(child.get(), "open", shown / name);
    Visit(child, shown / name, ownership);
  }
  if (IsRight(status, ownership)) return;
  Check(fchownat(file.get(), "", -1, ownership.group, AT_EMPTY_PATH), "set the group of", shown);
  if (S_ISLNK(status.st_mode)) return;
  // A program that was setgid for another group must not become so for this one.
  if (!S_ISDIR(status.st_mode) && status.st_gid != ownership.group) status.st_mode &= ~S_ISGID;
  Check(chmod(file.path().c_str(), WantedMode(status, ownership)), "set the mode of", shown);
}

}  // namespace

void ApplyOwnership(const Path& root, const GroupOwnership& ownership) {
  const Descriptor folder = Open(root, O_PATH | O_DIRECTORY);
  if (ownership.always_walks || !IsRight(Stat(folder.path()).value(), ownership)) Visit(folder, root, ownership);
}

}  // namespace berth::node
