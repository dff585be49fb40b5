#include "node/allocation/topology.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "node/host/files.h"

namespace berth::node {
namespace {

// Takes whole cores while they fit, and then threads of cores that are already split, before it splits another.
void TakeFromNode(std::span<const Cpu> free, int node, size_t count, CpuSet& taken) {
  CpuSet left;
  for (const Cpu& cpu : free) {
    if (cpu.memory_node == node) left.insert(cpu.id);
  }
  const auto take = [&](int id) {
    taken.insert(id);
    left.erase(id);
  };
  const std::vector<Cpu> highest_first(free.rbegin(), free.rend());
  for (const Cpu& cpu : highest_first) {
    if (taken.size() + cpu.siblings.size() > count || !std::ranges::includes(left, cpu.siblings)) continue;
    std::ranges::for_each(cpu.siblings, take);
  }
  for (const bool may_split : {false, true}) {
    for (const Cpu& cpu : highest_first) {
      if (taken.size() == count) return;
      if (left.contains(cpu.id) && (may_split || !std::ranges::includes(left, cpu.siblings))) take(cpu.id);
    }
  }
}

}  // namespace

CpuSet ParseCpuList(const std::string& list) {
  CpuSet cpus;
  for (const std::string& range : Strings(absl::StrSplit(list, ',', absl::SkipWhitespace()))) {
    const Strings ends = absl::StrSplit(range, '-');
    int first = 0;
    int last = 0;
    if (!absl::SimpleAtoi(ends.front(), &first) || !absl::SimpleAtoi(ends.back(), &last)) {
      throw InvalidArgument("{:?} is not a list of CPUs", list);
    }
    for (int cpu = first; cpu <= last; ++cpu) cpus.insert(cpu);
  }
  return cpus;
}

std::string FormatCpuList(const CpuSet& cpus) {
  Strings ranges;
  for (const int first : cpus) {
    if (cpus.contains(first - 1)) continue;
    int last = first;
    while (cpus.contains(last + 1)) ++last;
    ranges.push_back(last == first ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return fmt::format("{}", fmt::join(ranges, ","));
}

std::vector<Cpu> DescribeCpus(const CpuSet& ids, const Path& sysfs) {
  const Path system = sysfs / "devices/system";
  std::map<int, int> node_of;
  for (const int node : ParseCpuList(ReadAttribute(system / "node/online"))) {
    for (const int id : ParseCpuList(ReadAttribute(system / fmt::format("node/node{}/cpulist", node))))
      node_of[id] = node;
  }
  std::vector<Cpu> cpus;
  for (const int id : ids) {
    CpuSet siblings = ParseCpuList(ReadAttribute(system / fmt::format("cpu/cpu{}/topology/thread_siblings_list", id)));
    siblings.insert(id);
    cpus.push_back({id, node_of[id], siblings});
  }
  return cpus;
}

CpuSet ChooseCpus(std::span<const Cpu> free, int count, const std::set<int>& near) {
  BERTH_CHECK(count <= free.size());
  std::map<int, int> room;
  for (const Cpu& cpu : free) ++room[cpu.memory_node];
  CpuSet taken;
  while (taken.size() < count) {
    const int missing = count - static_cast<int>(taken.size());
    // Of the nodes with enough, the fullest, which keeps room for a larger pod. Failing that, the emptiest.
    const auto rank = [&](const std::pair<const int, int>& node) {
      const bool has_enough = node.second >= missing;
      return std::tuple(!near.contains(node.first), !has_enough, has_enough ? node.second : -node.second, -node.first);
    };
    const int node = std::ranges::min_element(room, {}, rank)->first;
    TakeFromNode(free, node, count, taken);
    room.erase(node);
  }
  return taken;
}

}  // namespace berth::node
