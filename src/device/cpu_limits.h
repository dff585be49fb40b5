// How much of the machine's CPU this process may use.
#pragma once

#include <filesystem>
#include <optional>

namespace berth {

struct CpuLimits {
  int affinity = 1;             // The CPUs in the affinity mask.
  std::optional<int> cpuset;    // The CPUs in the control group's cpuset.
  std::optional<double> quota;  // In cores: the tightest quota of the control group and of those above it.

  // How many threads can be kept busy: at least one. A fraction of a core counts as a core.
  int usable_cores() const;
};

// Reads control groups of version 1 and 2 through `root`/proc and the mounts that it lists. What cannot be read sets
// no limit, since sandboxes often hide these files.
CpuLimits ReadCpuLimits(const std::filesystem::path& root = "/");

}  // namespace berth
