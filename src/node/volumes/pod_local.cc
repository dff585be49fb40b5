#include "node/volumes/pod_local.h"

#include <sys/xattr.h>

#include <algorithm>

#include "node/host/files.h"
#include "node/host/mounts.h"

namespace berth::node {
namespace {

void MountMemory(const Path& folder, std::string options, const FolderAccess& access) {
  MakeFolders(folder);
  if (!access.selinux_label.empty()) options += fmt::format(",context=\"{}\"", access.selinux_label);
  if (!IsMountPoint(folder)) Mount("berth", folder, "tmpfs", options);
}

// Containers mount the folder read-only, so all that is in it was written here.
void RemoveOthers(const Path& root, const Path& relative, const ProjectedFiles& projection) {
  for (const std::string& name : ListFolder(root / relative)) {
    const std::string path = relative / name;
    const auto is_below = [&](const auto& file) { return file.first.starts_with(path + "/"); };
    if (std::ranges::any_of(projection.files, is_below)) {
      RemoveOthers(root, path, projection);
    } else if (!projection.files.contains(path)) {
      RemoveTree(root / path);
    }
  }
}

}  // namespace

void MakeEmptyFolder(const Path& folder, const EmptyFolder& spec, const FolderAccess& access) {
  if (spec.is_in_memory) {
    MountMemory(folder, "nosuid,nodev,mode=777" + (spec.size > 0 ? fmt::format(",size={}", spec.size) : ""), access);
  } else {
    MakeFolders(folder);
    if (!ListFolder(folder).empty()) return;
    Check(chmod(folder.c_str(), 0777), "set the mode of", folder);
    const std::string& label = access.selinux_label;
    if (!label.empty())
      Check(setxattr(folder.c_str(), "security.selinux", label.data(), label.size(), 0), "label", folder);
  }
  if (access.ownership) ApplyOwnership(folder, *access.ownership);
}

void ProjectFiles(const Path& folder, const ProjectedFiles& projection, const FolderAccess& access) {
  MountMemory(folder, "nosuid,nodev,mode=755", access);
  RemoveOthers(folder, "", projection);
  for (const auto& [name, file] : projection.files) {
    MakeFolders((folder / name).parent_path(), 0755);
    ReplaceFile(folder / name, file.contents, file.mode);
  }
  if (access.ownership) {
    ApplyOwnership(folder, {.group = access.ownership->group, .always_walks = true, .is_read_only = true});
  }
}

}  // namespace berth::node
