#include "node/allocation/qos.h"

#include <algorithm>

namespace berth::node {
namespace {

constexpr int64_t kLeastShares = 2;
constexpr int64_t kMostShares = 262'144;

template <typename Amount>
int64_t PeakOf(std::span<const Demand> containers, const Amount& amount) {
  int64_t of_init = 0;
  int64_t of_others = 0;
  for (const Demand& container : containers) {
    if (container.is_init) {
      of_init = std::max(of_init, amount(container));
    } else {
      of_others += amount(container);
    }
  }
  return std::max(of_init, of_others);
}

Range TotalRange(std::span<const Demand> containers, Range Demand::*range) {
  const auto limit = [&](const Demand& container) { return (container.*range).limit; };
  return {.request = PeakOf(containers, [&](const Demand& container) { return (container.*range).request; }),
          .limit = std::ranges::all_of(containers, limit) ? PeakOf(containers, limit) : 0};
}

}  // namespace

Qos QosOf(std::span<const Demand> containers) {
  bool is_any_given = false;
  bool is_all_fixed = true;
  for (const Demand& container : containers) {
    for (const Range& range : {container.millicores, container.memory}) {
      is_any_given |= range.request > 0 || range.limit > 0;
      is_all_fixed &= range.limit > 0 && range.request == range.limit;
    }
  }
  if (!is_any_given) return Qos::kBestEffort;
  return is_all_fixed ? Qos::kGuaranteed : Qos::kBurstable;
}

std::string_view NameOf(Qos qos) {
  if (qos == Qos::kGuaranteed) return "Guaranteed";
  return qos == Qos::kBurstable ? "Burstable" : "BestEffort";
}

Demand TotalDemand(std::span<const Demand> containers) {
  Demand total = {TotalRange(containers, &Demand::millicores), TotalRange(containers, &Demand::memory)};
  for (const Demand& asking : containers) {
    for (const auto& wanted : asking.devices) {
      total.devices[wanted.first] = PeakOf(containers, [&](const Demand& container) {
        const auto found = container.devices.find(wanted.first);
        return found != container.devices.end() ? found->second : 0;
      });
    }
  }
  return total;
}

int ExclusiveCores(const Demand& container, Qos qos) {
  const int64_t millicores = container.millicores.limit;
  return qos == Qos::kGuaranteed && millicores % 1000 == 0 ? static_cast<int>(millicores / 1000) : 0;
}

int64_t CpuQuota(int64_t millicores) { return std::max<int64_t>(millicores * kCpuPeriod / 1000, 1000); }

int64_t CpuShares(int64_t millicores) { return std::clamp(millicores * 1024 / 1000, kLeastShares, kMostShares); }

int64_t CpuWeight(int64_t shares) { return 1 + (shares - kLeastShares) * 9999 / (kMostShares - kLeastShares); }

int OomScoreAdjustment(const Demand& container, Qos qos, int64_t machine_memory) {
  if (qos == Qos::kGuaranteed) return -997;
  if (qos == Qos::kBestEffort) return 1000;
  return static_cast<int>(std::clamp<int64_t>(1000 - 1000 * container.memory.request / machine_memory, 3, 999));
}

}  // namespace berth::node
