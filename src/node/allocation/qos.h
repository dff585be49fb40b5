// Quality-of-service classes and the control group values that follow from them, as the kubelet computes them.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace berth::node {

// Zero means that it was not given.
struct Range {
  int64_t request = 0;
  int64_t limit = 0;
};

// What one container asks for.
struct Demand {
  Range millicores;
  Range memory;
  std::map<std::string, int64_t> devices;  // By resource name.
  bool is_init = false;
};

enum class Qos { kGuaranteed, kBurstable, kBestEffort };

Qos QosOf(std::span<const Demand> containers);
std::string_view NameOf(Qos qos);

// Init containers run one at a time before the rest, so a pod needs the larger of their peak and the others' sum.
// It has a limit only if every container has.
Demand TotalDemand(std::span<const Demand> containers);

// Whole CPUs in a Guaranteed pod are exclusive. Otherwise zero.
int ExclusiveCores(const Demand& container, Qos qos);

inline constexpr int64_t kCpuPeriod = 100'000;  // Microseconds, as is the quota.
int64_t CpuQuota(int64_t millicores);
int64_t CpuShares(int64_t millicores);
// Version 2's spelling of shares.
int64_t CpuWeight(int64_t shares);
int OomScoreAdjustment(const Demand& container, Qos qos, int64_t machine_memory);

}  // namespace berth::node
