#include "node/volumes/sub_path.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>

#include "node/host/files.h"
#include "node/host/mounts.h"
#include "node/host/waiting.h"

namespace berth::node {
namespace {

// Empty if it does not exist.
Descriptor OpenBeneath(const Descriptor& root, const Path& relative) {
  const open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
  long result = -1;
  // A rename or mount anywhere on the machine makes the kernel ask for another try.
  WaitUntil(seconds(1), [&] {
    result = syscall(SYS_openat2, root.get(), relative.c_str(), &how, sizeof(how));
    return result >= 0 || errno != EAGAIN;
  });
  if (result < 0 && errno == EXDEV) {
    throw FailedPrecondition("the subPath {} leads out of its volume through a link", relative.string())
        .WithAdvice("Remove the link, or make it a relative one that stays within the volume.");
  }
  if (result < 0 && errno != ENOENT) ThrowErrno("open the subPath", relative);
  return Descriptor(static_cast<int>(result));
}

}  // namespace

void CheckSubPath(const Path& sub_path) {
  if (sub_path.is_relative() && std::find(sub_path.begin(), sub_path.end(), "..") == sub_path.end()) return;
  throw InvalidArgument("the path {:?} leaves its volume", sub_path.string())
      .WithAdvice("Write a relative path without \"..\".");
}

void BindSubPath(const Path& volume, const Path& sub_path, const Path& target) {
  CheckSubPath(sub_path);
  const Descriptor root = Open(volume, O_PATH | O_DIRECTORY);
  const mode_t mode = Stat(root.path()).value().st_mode & ALLPERMS;
  Descriptor reached = OpenBeneath(root, ".");
  Path so_far;
  for (const Path& name : sub_path) {
    if (name.empty()) continue;
    so_far /= name;
    Descriptor next = OpenBeneath(root, so_far);
    if (!next) {
      const bool is_new = mkdirat(reached.get(), name.c_str(), 0700) == 0;
      if (!is_new && errno != EEXIST) ThrowErrno("make the subPath", so_far);
      next = OpenBeneath(root, so_far);
      Check(next.get(), "open the subPath", so_far);
      if (is_new) Check(chmod(next.path().c_str(), mode), "set the mode of the subPath", so_far);
    }
    reached = std::move(next);
  }
  Bind(reached.path(), target, /*is_read_only=*/false);
}

}  // namespace berth::node
