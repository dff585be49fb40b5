#include "device/topology.h"

#include <hwloc.h>

#include <cerrno>
#include <climits>
#include <memory>

#include "base/error.h"

namespace berth {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

void Check(int status) {
  if (status != 0) throw SystemError(errno, "cannot find out how the machine's cores are grouped");
}

Bitmap Own(hwloc_bitmap_t bitmap) { return {bitmap, hwloc_bitmap_free}; }

Topology Load(const std::string& synthetic) {
  hwloc_topology_t raw = nullptr;
  Check(hwloc_topology_init(&raw));
  Topology topology(raw, hwloc_topology_destroy);
  if (synthetic.empty()) {
    // Left to itself, hwloc moves the calling thread to every CPU in turn.
    Check(hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING |
                                            HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING));
  } else {
    Check(hwloc_topology_set_synthetic(raw, synthetic.c_str()));
  }
  Check(hwloc_topology_load(raw));
  return topology;
}

std::vector<int> ListOf(hwloc_const_bitmap_t set) {
  std::vector<int> cpus;
  for (int cpu = hwloc_bitmap_first(set); cpu != -1; cpu = hwloc_bitmap_next(set, cpu)) cpus.push_back(cpu);
  return cpus;
}

// Narrows `near` to the objects of one type that `cpus` has a part of, if the machine has such objects.
void KeepAround(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_const_bitmap_t cpus, hwloc_bitmap_t near) {
  const Bitmap around = Own(hwloc_bitmap_alloc());
  for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_obj_by_type(topology, type, object)) != nullptr;) {
    if (hwloc_bitmap_intersects(object->cpuset, cpus) != 0) hwloc_bitmap_or(around.get(), around.get(), object->cpuset);
  }
  if (hwloc_bitmap_iszero(around.get()) == 0) hwloc_bitmap_and(near, near, around.get());
}

}  // namespace

std::vector<CoreSet> SplitCpus(int count, const std::string& synthetic) {
  const Topology topology = Load(synthetic);
  hwloc_obj_t root = hwloc_get_root_obj(topology.get());
  std::vector<hwloc_cpuset_t> shares(count);
  Check(hwloc_distrib(topology.get(), &root, 1, shares.data(), count, INT_MAX, 0));

  std::vector<CoreSet> sets;
  for (hwloc_cpuset_t share : shares) {
    const Bitmap cpus = Own(share);
    const Bitmap near = Own(hwloc_bitmap_dup(root->cpuset));
    KeepAround(topology.get(), HWLOC_OBJ_L3CACHE, share, near.get());
    KeepAround(topology.get(), HWLOC_OBJ_NUMANODE, share, near.get());
    sets.push_back({ListOf(share)});
    if (hwloc_bitmap_isequal(near.get(), root->cpuset) == 0) sets.back().neighbourhood = ListOf(near.get());
  }
  return sets;
}

}  // namespace berth
