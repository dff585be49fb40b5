// What `berth status` shows, and the socket on which an agent tells it.
#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <span>

#include "node/agent/reconciler.h"
#include "node/agent/site.h"
#include "node/containers/pod_plan.h"

namespace berth::node {

// An object with the lists "pods", "volumes", "mounts", "devices" and "problems".
Json DescribeAgent(const Site& site, std::span<const ResourceStatus> statuses,
                   const std::map<std::string, PodReport>& reports, std::span<const Error> problems);

// "mounted", "ready", "uncertain"...
std::string StateName(const ResourceStatus& status);

// Asks the agent. If it is not running, the answer comes from its records.
Json QueryAgent(const Site& site);

// It sends and never reads, so there is no request that could go wrong.
class StatusServer {
 public:
  explicit StatusServer(const Site& site);

  int descriptor() const { return listener_.get(); }
  void Answer(absl::FunctionRef<Json()> status) const;

 private:
  Descriptor listener_;
};

}  // namespace berth::node
