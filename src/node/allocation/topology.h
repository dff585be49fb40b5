// Which CPUs share a core or a memory node, and choosing among them.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "node/host/descriptor.h"

namespace berth::node {

using CpuSet = std::set<int>;

// The kernel's notation: "0-3,8".
CpuSet ParseCpuList(const std::string& list);
std::string FormatCpuList(const CpuSet& cpus);

struct Cpu {
  int id = 0;
  int memory_node = 0;
  CpuSet siblings;  // The threads of its core, itself among them.
};

std::vector<Cpu> DescribeCpus(const CpuSet& ids, const Path& sysfs = "/sys");

// Takes `count` of the `free` CPUs: from the `near` memory nodes if it can, from one node if it can, and as whole
// cores where it can. The lowest CPUs go last, since the system's own work tends to run there.
CpuSet ChooseCpus(std::span<const Cpu> free, int count, const std::set<int>& near);

}  // namespace berth::node
