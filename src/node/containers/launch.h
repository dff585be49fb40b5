// The agent's side of a pod's supervisor.
#pragma once

#include <span>

#include "node/allocation/allocator.h"
#include "node/containers/pod_folder.h"
#include "node/host/waiting.h"
#include "node/manifest/pod.h"

namespace berth::node {

struct Launch {
  Path pod_group;
  std::vector<Grant> grants;
  Path results;
  // The pod ends when the returned pipe is closed, and prints to this process's streams.
  bool is_foreground = false;
};

// These return the pod's control pipe, on which poll(2) reports an error once the supervisor has ended.
Descriptor StartSupervisor(const Pod& pod, const PodFolder& folder, const Launch& launch, const NodeConfig& config);
// Empty if none is running.
Descriptor FindSupervisor(const PodFolder& folder);

// Returns once the containers have ended, which they are given `grace` to do by themselves.
void StopPod(const PodFolder& folder, const Path& pod_group, seconds grace);
// Cuts that time short.
void HurryPod(const PodFolder& folder);

// Throws for what the pod needs and this machine lacks, before anything has been set up for it.
void CheckRunnable(const Pod& pod);

}  // namespace berth::node
