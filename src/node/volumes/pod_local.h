// Volumes that begin and end with one pod. RemoveTree undoes each.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "node/volumes/ownership.h"

namespace berth::node {

struct EmptyFolder {
  bool is_in_memory = false;
  int64_t size = 0;
};

// A Secret or a ConfigMap.
struct ProjectedFiles {
  struct File {
    std::string contents;
    mode_t mode = 0;
  };
  std::map<std::string, File> files;
};

struct FolderAccess {
  std::optional<GroupOwnership> ownership;
  std::string selinux_label;
};

// Keeps what is in it if it exists.
void MakeEmptyFolder(const Path& folder, const EmptyFolder& spec, const FolderAccess& access);

// Keeps the files in memory, and replaces each one whole if they exist.
void ProjectFiles(const Path& folder, const ProjectedFiles& projection, const FolderAccess& access);

}  // namespace berth::node
