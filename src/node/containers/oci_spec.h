// A container as the OCI runtime specification describes it, which is what runc reads.
#pragma once

#include <span>

#include "node/allocation/inventory.h"
#include "node/containers/pod_folder.h"
#include "node/manifest/pod.h"

namespace berth::node {

struct Placement {
  Path group;  // The container's control group.
  bool has_exclusive_cores = false;
  std::vector<NamedDevice> devices;
};

// The network, IPC and UTS namespaces are left out, since the container inherits its pod's from the supervisor.
Json MakeOciSpec(const Pod& pod, const Container& container, const PodFolder& folder, const Placement& placement);

// The whole of a volume, as the host sees it.
Path SourceOf(const PodVolume& volume, const PodFolder& folder);

}  // namespace berth::node
