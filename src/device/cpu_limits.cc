#include "device/cpu_limits.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

namespace berth {
namespace {

using std::filesystem::path;
using Strings = std::vector<std::string>;

Strings ReadLines(const path& file) {
  Strings lines;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string ReadValue(const path& file) {
  const Strings lines = ReadLines(file);
  return lines.empty() ? "" : lines.front();
}

bool ListContains(const std::string& comma_separated, const std::string& item) {
  const Strings items = absl::StrSplit(comma_separated, ',');
  return std::ranges::count(items, item) > 0;
}

struct CgroupMount {
  bool is_version_2 = false;
  std::string options;  // In version 1 these name the controllers.
  path top_group;       // The group that the mount point shows. In a container it is often not "/".
  path mount_point;
};

// The kernel writes a space in a path as \040.
path UnescapedPath(const std::string& text) {
  std::string unescaped;
  return absl::CUnescape(text, &unescaped) ? unescaped : text;
}

// A line is: id, parent, device, root, mount point, more fields, "-", file system, source, options.
std::vector<CgroupMount> ReadCgroupMounts(const path& root) {
  std::vector<CgroupMount> mounts;
  for (const std::string& line : ReadLines(root / "proc/self/mountinfo")) {
    const Strings fields = absl::StrSplit(line, ' ');
    if (fields.size() < 10) continue;
    const std::string& file_system = fields[fields.size() - 3];
    if (file_system != "cgroup" && file_system != "cgroup2") continue;
    mounts.push_back({.is_version_2 = file_system == "cgroup2",
                      .options = fields.back(),
                      .top_group = UnescapedPath(fields[3]),
                      .mount_point = root / UnescapedPath(fields[4]).relative_path()});
  }
  return mounts;
}

// The folders of `group` and of each group above it that `mount` shows.
void AddGroupFolders(const CgroupMount& mount, const path& group, std::vector<path>& folders) {
  const path below_top = group.lexically_relative(mount.top_group);
  if (below_top.empty() || *below_top.begin() == "..") return;
  path folder = mount.mount_point;
  folders.push_back(folder);
  if (below_top == ".") return;
  for (const path& name : below_top) folders.push_back(folder /= name);
}

// Every folder whose CPU settings apply to this process. A line is "id:controllers:group"; version 2 lists no
// controllers.
std::vector<path> FindGroupFolders(const path& root) {
  const std::vector<CgroupMount> mounts = ReadCgroupMounts(root);
  std::vector<path> folders;
  for (const std::string& line : ReadLines(root / "proc/self/cgroup")) {
    const Strings fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::string& controllers = fields[1];
    for (const CgroupMount& mount : mounts) {
      const auto both_have = [&](const std::string& controller) {
        return ListContains(controllers, controller) && ListContains(mount.options, controller);
      };
      const bool applies = mount.is_version_2 ? controllers.empty() : both_have("cpu") || both_have("cpuset");
      if (applies) AddGroupFolders(mount, fields[2], folders);
    }
  }
  return folders;
}

// No quota is spelled "max" in version 2 and "-1" in version 1.
std::optional<double> QuotaInCores(const std::string& quota_text, const std::string& period_text) {
  double quota = 0;
  double period = 0;
  if (!absl::SimpleAtod(quota_text, &quota) || !absl::SimpleAtod(period_text, &period)) return std::nullopt;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

// Counts a list such as "0-3,8".
std::optional<int> CountCpus(const std::string& list) {
  int count = 0;
  for (const absl::string_view range : absl::StrSplit(list, ',')) {
    const Strings ends = absl::StrSplit(range, '-');
    int first = 0;
    int last = 0;
    if (!absl::SimpleAtoi(ends.front(), &first) || !absl::SimpleAtoi(ends.back(), &last)) return std::nullopt;
    count += last - first + 1;
  }
  return count;
}

template <typename T>
void Tighten(std::optional<T>& limit, std::optional<T> other) {
  if (other && (!limit || *other < *limit)) limit = other;
}

int CountAffinity() {
  // One cpu_set_t has room for 1,024 CPUs, and the kernel refuses a mask smaller than its own.
  std::array<cpu_set_t, 16> mask = {};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

}  // namespace

int CpuLimits::usable_cores() const {
  const int cpus = std::min(affinity, cpuset.value_or(affinity));
  const double cores = std::min<double>(cpus, std::ceil(quota.value_or(cpus)));
  return std::max(1, static_cast<int>(cores));
}

CpuLimits ReadCpuLimits(const path& root) {
  CpuLimits limits = {.affinity = CountAffinity()};
  for (const path& folder : FindGroupFolders(root)) {
    const Strings quota_and_period = absl::StrSplit(ReadValue(folder / "cpu.max"), ' ');
    if (quota_and_period.size() == 2) Tighten(limits.quota, QuotaInCores(quota_and_period[0], quota_and_period[1]));
    Tighten(limits.cpuset, CountCpus(ReadValue(folder / "cpuset.cpus.effective")));

    // The same two settings under their names in version 1.
    Tighten(limits.quota,
            QuotaInCores(ReadValue(folder / "cpu.cfs_quota_us"), ReadValue(folder / "cpu.cfs_period_us")));
    Tighten(limits.cpuset, CountCpus(ReadValue(folder / "cpuset.effective_cpus")));
  }
  return limits;
}

}  // namespace berth
