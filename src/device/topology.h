// How the machine's cores are grouped, from hwloc.
#pragma once

#include <string>
#include <vector>

namespace berth {

struct CoreSet {
  std::vector<int> cpus;
  // The CPUs that share a last-level cache and a NUMA node with them, on any of which a thread runs equally well. Empty
  // if that is all of them.
  std::vector<int> neighbourhood;
};

// Splits the CPUs that this process may use into `count` sets. Neighbours in the list are near each other in the
// machine, and a set crosses the boundary of a cache or a NUMA node only to take in all that lies behind it. With more
// sets than CPUs, several have the same one.
//
// `synthetic` describes another machine in hwloc's notation, such as "numa:2 l3:2 core:4 pu:1".
std::vector<CoreSet> SplitCpus(int count, const std::string& synthetic = "");

}  // namespace berth
