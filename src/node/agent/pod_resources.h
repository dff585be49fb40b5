// A Pod as resources. Each needs those to its left:
//
//   volume NAME ──────┐
//                     ├── mount POD/NAME ── pod POD
//   allocation POD ───┘
#pragma once

#include <functional>
#include <memory>

#include "node/agent/reconciler.h"
#include "node/agent/site.h"
#include "node/allocation/config.h"
#include "node/manifest/pod.h"
#include "node/volumes/volume.h"

namespace berth::node {

struct Context {
  Site site;
  NodeConfig config;
  // Has the agent woken when a pod's control pipe loses its reader, or at once if there is no pipe. For any thread.
  std::function<void(const Descriptor& control)> watch_pod;
};
using SharedContext = std::shared_ptr<const Context>;

Volume VolumeAt(const Site& site, const VolumeSpec& spec);

// Pods that share a volume each give a resource with its key.
Reconciler::Resources ResourcesOf(const std::shared_ptr<const Pod>& pod, const SharedContext& context);

// The result can only be torn down.
std::shared_ptr<Resource> RestoreResource(Identity identity, const Json& record, const SharedContext& context);

}  // namespace berth::node
