// The devices that pods can ask for by resource name, and the machine's disks.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "node/allocation/config.h"
#include "node/host/block_device.h"
#include "node/host/files.h"

namespace berth::node {

struct DeviceNode {
  Path path;  // In the container.
  Path host_path;
  std::string permissions = "rw";
};

// What a container needs in order to use a device. The Container Device Interface (CDI) calls these its edits.
struct ContainerEdits {
  struct Mount {
    Path host_path;
    Path path;
    Strings options;
    std::string type;
  };
  struct Hook {
    std::string stage;  // As OCI names them: "createContainer".
    Path program;
    Strings arguments;
    Strings environment;
  };

  std::vector<DeviceNode> nodes;
  Strings environment;  // NAME=VALUE.
  std::vector<Mount> mounts;
  std::vector<Hook> hooks;
  std::vector<int64_t> groups;
};

struct NamedDevice {
  std::string resource;  // "nvidia.com/gpu".
  std::string id;        // Unique in its resource.
  ContainerEdits own;
  ContainerEdits shared;  // Given once to a container with any devices of the resource.
  bool is_from_cdi = false;

  // The rest is the state of the machine when it was listed.
  Strings claims;  // Its names in the ledger, which are those of its nodes. So two names for one device are one.
  std::string number;
  int memory_node = -1;
  std::string fault;

  // As CDI writes it: "nvidia.com/gpu=0".
  std::string name() const { return resource + "=" + id; }
  std::string lasting_id;
};

struct Inventory {
  std::vector<NamedDevice> devices;
  Strings problems;  // A CDI file that cannot be read takes no other device with it.
};

// From CDI files, the rules in `config`, and the usual nodes of GPUs that neither of those describes.
Inventory ListNamedDevices(const NodeConfig& config);

// Disks and partitions that have a size and a node.
std::vector<BlockDevice> ListDisks();

}  // namespace berth::node
