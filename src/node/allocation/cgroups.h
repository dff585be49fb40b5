// Berth's tree of control groups, in version 1 or 2. It has the kubelet's shape:
//
//   ROOT/POD/CONTAINER               Guaranteed
//   ROOT/burstable/POD/CONTAINER
//   ROOT/besteffort/POD/CONTAINER
//
// All agents on a machine share it, so it is changed only while the ledger is locked.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "node/allocation/qos.h"
#include "node/allocation/topology.h"
#include "node/host/ledger.h"

namespace berth::node {

// Groups are named by their path from the top of a hierarchy, without a leading slash.
Path PodGroup(const Path& root, Qos qos, const Holder& pod);
Path ContainerGroup(const Path& pod_group, const std::string& name, bool has_exclusive_cores);

class Cgroups {
 public:
  // Reads the mount table the first time.
  Cgroups(Path root, const Ledger& locked);

  static bool IsVersion2();

  // A pod with exclusive cores has no quota, which could only throttle it on cores that nothing else may use.
  void CreatePod(const Path& group, const Demand& total, bool has_exclusive_cores) const;
  // runc sets the container's other values, and removes the group when it ends.
  void CreateContainer(const Path& group, const CpuSet& cpus) const;
  // Also removes the groups above it that are then empty. Throws while a process is in it.
  void RemovePod(const Path& group) const;

  // The CPUs that nobody holds.
  CpuSet SharedCpus() const;
  bool HasSharingContainers() const { return !SharingContainers().empty(); }
  // Moves every container without cores of its own to the shared CPUs.
  void UpdateSharingContainers() const;

 private:
  void Create(const Path& group) const;
  void SetShares(const Path& group, int64_t millicores) const;
  void UpdateBurstableShares() const;
  std::vector<Path> SharingContainers() const;

  Path root_;
};

// Kills every process in the group and below it, and waits until they have gone.
void KillGroup(const Path& group);

// Names a CPU in the ledger.
std::string CpuClaim(int cpu);

}  // namespace berth::node
