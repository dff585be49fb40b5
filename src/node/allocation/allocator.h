// Handing out cores and devices, each to one holder on the machine.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "node/allocation/cgroups.h"
#include "node/allocation/inventory.h"

namespace berth::node {

// What one container gets.
struct Grant {
  CpuSet cores;     // Empty if it runs on the shared ones.
  Strings devices;  // By NamedDevice::name.
};

// Claims all that the containers need, or nothing, and makes the pod's control group. An init container uses what
// the others will have after it. There is a grant for each container.
std::vector<Grant> Allocate(std::span<const Demand> containers, const Holder& pod, const NodeConfig& config);
void Deallocate(const Path& pod_group, const Holder& pod);

// Takes `count` of the `free` devices, on as few memory nodes as it can and on those in `near` if it can.
std::vector<const NamedDevice*> ChooseDevices(std::vector<const NamedDevice*> free, size_t count,
                                              const std::set<int>& near);

}  // namespace berth::node
