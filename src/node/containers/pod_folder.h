// Where a pod's things lie.
#pragma once

#include <string>

#include "node/host/files.h"

namespace berth::node {

class PodFolder {
 public:
  explicit PodFolder(Path root) : root_(std::move(root)) {}

  const Path& root() const { return root_; }
  Path volume(const std::string& name) const { return root_ / "volumes" / name; }
  // The changes that a container makes to its image.
  Path layer(const std::string& container) const { return root_ / "layers" / container; }

  // A tmpfs, because what is below holds secrets, and is out of date after a boot.
  Path memory() const { return root_ / "memory"; }
  Path grants() const { return memory() / "grants.json"; }
  Path plan() const { return memory() / "plan.json"; }
  Path control() const { return memory() / "control"; }
  Path runc_state() const { return memory() / "runc"; }
  Path shared_memory() const { return memory() / "shm"; }
  Path etc() const { return memory() / "etc"; }
  Path bundle(const std::string& container) const { return memory() / "bundles" / container; }
  Path sub_paths(const std::string& volume) const { return memory() / "sub-paths" / volume; }
  Path sub_path(const std::string& volume, const std::string& container, size_t mount) const {
    return sub_paths(volume) / fmt::format("{}.{}", container, mount);
  }

 private:
  Path root_;
};

}  // namespace berth::node
