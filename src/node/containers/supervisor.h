// The process that runs one pod's containers.
//
// It has the pod's network, IPC and UTS namespaces, and is the parent of its containers, so it learns how they end.
// It needs nothing of the agent, which can therefore be killed or replaced while pods run. Its standard input is the
// pod's control pipe: the agent sees that it lives by that pipe's having a reader, and so no process id is stored.
#pragma once

#include "node/containers/pod_folder.h"

namespace berth::node {

// Returns at once in the caller, and goes on in a child that nobody has to wait for.
void Supervise(const PodFolder& folder);

}  // namespace berth::node
