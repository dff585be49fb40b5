// The daemon's folder of manifests.
#pragma once

#include <map>
#include <vector>

#include "node/agent/agent.h"
#include "node/manifest/catalog.h"

namespace berth::node {

// A mistake in a file never stops a pod: the file's last good documents stand in for it, and a Pod that can no longer
// be read goes on as it was. Only removing a Pod, or changing it to another good one, ends it.
class ManifestFolder {
 public:
  ManifestFolder(Path folder, Path state_folder) : folder_(std::move(folder)), state_folder_(std::move(state_folder)) {}

  void Read();
  const Pods& pods() const { return pods_; }
  const std::vector<Error>& problems() const { return problems_; }

 private:
  Catalog ReadFiles();

  Path folder_;
  Path state_folder_;
  std::map<std::string, std::vector<Document>> files_;
  Pods pods_;
  std::vector<Error> problems_;
};

}  // namespace berth::node
