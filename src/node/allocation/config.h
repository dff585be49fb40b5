// What an operator can set for the whole machine, in /etc/berth/node.yaml.
#pragma once

#include <string>
#include <vector>

#include "node/host/descriptor.h"

namespace berth::node {

// Each device node that matches one of `paths` is one unit of the resource `name`.
struct DeviceRule {
  std::string name;
  Strings paths;   // Patterns, as in a shell.
  Strings shared;  // Nodes that every holder gets too, where they exist.
};

struct NodeConfig {
  Path cgroup_root = "berth";
  std::vector<Path> cdi_folders = {"/etc/cdi", "/var/run/cdi"};
  std::vector<DeviceRule> rules;

  // Reads the file that BERTH_NODE_CONFIG names, or else the usual one if it exists.
  static NodeConfig Load();
};

}  // namespace berth::node
