#include "node/allocation/allocator.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <tuple>

namespace berth::node {
namespace {

using Devices = std::vector<const NamedDevice*>;

// An operator keeps cores from being handed out by starting the agent without them.
bool IsInAffinity(int cpu) {
  std::array<cpu_set_t, 16> mask = {};
  Check(sched_getaffinity(getpid(), sizeof(mask), mask.data()), "read", "the agent's CPU affinity");
  return CPU_ISSET_S(cpu, sizeof(mask), mask.data());
}

// Nothing is claimed until all has been found, or two pods that each had a part would wait for each other.
struct Selection {
  std::vector<Grant> grants;
  std::set<std::string> claims;
  std::set<int> near;  // The memory nodes of its devices.
  CpuSet cores;
  bool shares_cores = false;
};

// Empty if it can be handed out.
std::string Obstacle(const NamedDevice& device, const Selection& selection) {
  if (!device.fault.empty()) return device.fault;
  if (IsDisabled(device.lasting_id)) return "disabled";
  for (const std::string& claim : device.claims) {
    if (selection.claims.contains(claim)) return "taken under another name";
    if (const std::optional<Holder> holder = Ledger::HolderOf(claim)) return "held by " + holder->name;
  }
  return "";
}

Devices SelectDevices(const Inventory& inventory, const std::string& resource, size_t count, Selection& selection) {
  Devices free;
  Strings obstacles = inventory.problems;
  size_t working = 0;
  for (const NamedDevice& device : inventory.devices) {
    if (device.resource != resource) continue;
    working += device.fault.empty() ? 1 : 0;
    const std::string obstacle = Obstacle(device, selection);
    if (obstacle.empty()) {
      free.push_back(&device);
    } else {
      obstacles.push_back(device.id + ": " + obstacle);
    }
  }
  if (free.size() < count) {
    std::string summary = fmt::format("the pod needs {} of {}, and {} can be had", count, resource, free.size());
    if (!obstacles.empty()) summary += fmt::format(" ({})", fmt::join(obstacles, "; "));
    // A device that is missing may yet appear, as its driver loads after a boot.
    throw Error(working < count ? ErrorCode::kNotFound : ErrorCode::kResourceExhausted, summary)
        .WithAdvice("`berth devices` shows the devices, their resource names and their holders.");
  }
  Devices chosen = ChooseDevices(free, count, selection.near);
  for (const NamedDevice* device : chosen) {
    selection.claims.insert(device->claims.begin(), device->claims.end());
    selection.near.insert(device->memory_node);
  }
  return chosen;
}

// The containers of one phase each get their own. Init containers take from the start of the same list again.
void GrantDevices(std::span<const Demand> containers, const Inventory& inventory, Selection& selection) {
  for (const auto& [resource, total] : TotalDemand(containers).devices) {
    const Devices chosen = SelectDevices(inventory, resource, total, selection);
    size_t given = 0;
    for (size_t i = 0; i < containers.size(); ++i) {
      const size_t count = containers[i].devices.contains(resource) ? containers[i].devices.at(resource) : 0;
      const size_t first = containers[i].is_init ? 0 : std::exchange(given, given + count);
      for (size_t j = first; j < first + count; ++j) selection.grants[i].devices.push_back(chosen[j]->name());
    }
  }
}

void GrantCores(std::span<const Demand> containers, const Cgroups& cgroups, Selection& selection) {
  const Qos qos = QosOf(containers);
  std::vector<Demand> whole(containers.begin(), containers.end());
  for (Demand& container : whole) {
    container.millicores.request = ExclusiveCores(container, qos);
    selection.shares_cores |= !container.is_init && container.millicores.request == 0;
  }
  const auto count = static_cast<int>(TotalDemand(whole).millicores.request);

  CpuSet shared = cgroups.SharedCpus();
  const int must_stay = selection.shares_cores || (count > 0 && cgroups.HasSharingContainers()) ? 1 : 0;
  const int spare = static_cast<int>(shared.size()) - must_stay;
  std::erase_if(shared, [](int cpu) { return !IsInAffinity(cpu); });
  if (const int available = std::min(spare, static_cast<int>(shared.size())); count > available) {
    const Error error = count == 0 ? ResourceExhausted("every core is held by a pod")
                                   : ResourceExhausted("the pod needs {} exclusive cores, and {} can be had", count,
                                                       std::max(available, 0));
    throw error.WithAdvice("Ask for fewer, or end another pod. One core stays shared while any container shares.");
  }

  selection.cores = ChooseCpus(DescribeCpus(shared), count, selection.near);
  for (const int cpu : selection.cores) selection.claims.insert(CpuClaim(cpu));
  CpuSet left = selection.cores;
  for (size_t i = 0; i < whole.size(); ++i) {
    const auto wanted = static_cast<int>(whole[i].millicores.request);
    CpuSet& cores = selection.grants[i].cores;
    cores = ChooseCpus(DescribeCpus(left), wanted, selection.near);
    if (!whole[i].is_init) std::erase_if(left, [&](int cpu) { return cores.contains(cpu); });
    // An init container has the pod's cores to itself anyway, and there may be no shared ones.
    if (whole[i].is_init && wanted == 0) cores = selection.cores;
  }
}

}  // namespace

Devices ChooseDevices(Devices free, size_t count, const std::set<int>& near) {
  std::map<int, int> room;
  for (const NamedDevice* device : free) ++room[device->memory_node];
  std::ranges::stable_sort(free, {}, [&](const NamedDevice* device) {
    const int here = room[device->memory_node];
    const bool has_enough = here >= count;
    return std::tuple(!has_enough, !near.contains(device->memory_node), has_enough ? here : -here, device->memory_node);
  });
  free.resize(std::min(count, free.size()));
  return free;
}

std::vector<Grant> Allocate(std::span<const Demand> containers, const Holder& pod, const NodeConfig& config) {
  const Demand total = TotalDemand(containers);
  const Inventory inventory = total.devices.empty() ? Inventory() : ListNamedDevices(config);
  Ledger ledger;
  const Cgroups cgroups(config.cgroup_root, ledger);
  ledger.ReleaseAll(pod);  // What an attempt that was cut short had claimed.
  Selection selection = {.grants = std::vector<Grant>(containers.size())};
  GrantDevices(containers, inventory, selection);
  GrantCores(containers, cgroups, selection);

  for (const std::string& claim : selection.claims) ledger.Claim(claim, pod, claim);
  const Path group = PodGroup(config.cgroup_root, QosOf(containers), pod);
  cgroups.CreatePod(group, total, !selection.cores.empty());
  // An empty group keeps a core shared while the pod's containers are yet to start, or between their restarts.
  if (selection.shares_cores) cgroups.CreateContainer(ContainerGroup(group, ".waiting", false), cgroups.SharedCpus());
  if (!selection.cores.empty()) cgroups.UpdateSharingContainers();
  return selection.grants;
}

void Deallocate(const Path& pod_group, const Holder& pod) {
  Ledger ledger;
  const Cgroups cgroups(*pod_group.begin(), ledger);
  cgroups.RemovePod(pod_group);
  ledger.ReleaseAll(pod);
  cgroups.UpdateSharingContainers();
}

}  // namespace berth::node
