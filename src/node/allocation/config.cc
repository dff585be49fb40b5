#include "node/allocation/config.h"

#include <cstdlib>

#include "node/host/files.h"
#include "node/manifest/catalog.h"

namespace berth::node {

NodeConfig NodeConfig::Load() {
  NodeConfig config;
  const char* named = std::getenv("BERTH_NODE_CONFIG");
  const Path file = named != nullptr ? named : "/etc/berth/node.yaml";
  if (named == nullptr && access(file.c_str(), F_OK) != 0) return config;
  for (const Field& root : Field::ReadFile(file)) {
    if (root["cgroupRoot"]) config.cgroup_root = ReadName(root["cgroupRoot"], /*allows_dots=*/true);
    if (const Field folders = root["cdiFolders"]) {
      config.cdi_folders.clear();
      for (const std::string& folder : folders.Texts()) config.cdi_folders.push_back(folders.ResolvePath(folder));
    }
    for (const Field& field : root["resources"].Items()) {
      const DeviceRule rule = {field["name"].Text(), field["paths"].Texts(), field["shared"].Texts()};
      if (rule.name.find('/') == std::string::npos || rule.paths.empty()) {
        throw field.Locate(InvalidArgument("a resource needs paths, and a name with a domain")
                               .WithAdvice("Write it like {name: example.com/serial, paths: [/dev/ttyUSB*]}."));
      }
      config.rules.push_back(rule);
    }
    root.RefuseUnread();
  }
  return config;
}

}  // namespace berth::node
