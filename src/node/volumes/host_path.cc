#include "node/volumes/host_path.h"

#include "node/host/files.h"

namespace berth::node {
namespace {

std::string TypeOf(mode_t mode) {
  switch (mode & S_IFMT) {
    case S_IFDIR:
      return "Directory";
    case S_IFREG:
      return "File";
    case S_IFSOCK:
      return "Socket";
    case S_IFCHR:
      return "CharDevice";
    case S_IFBLK:
      return "BlockDevice";
    default:
      return "pipe";
  }
}

}  // namespace

void PrepareHostPath(const Path& path, const std::string& type) {
  if (type == "DirectoryOrCreate") MakeFolders(path, 0755);
  if (type == "FileOrCreate" && !Stat(path) && Stat(path.parent_path())) {
    Check(fchmod(Open(path, O_WRONLY | O_CREAT).get(), 0644), "set the mode of", path);
  }
  const std::optional<struct stat> status = Stat(path);
  if (!status) {
    throw FailedPrecondition("the hostPath {} does not exist", path.string())
        .WithAdvice("Make it, or use the type DirectoryOrCreate. FileOrCreate needs the file's folder to exist.");
  }
  const std::string found = TypeOf(status->st_mode);
  if (type.empty() || type == found || type == found + "OrCreate") return;
  throw FailedPrecondition("the hostPath {} is a {}, and its type is {}", path.string(), found, type)
      .WithAdvice("Correct the path or the type.");
}

}  // namespace berth::node
