#include "node/allocation/cgroups.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <libmount/libmount.h>

#include <csignal>
#include <memory>

#include "node/host/files.h"
#include "node/host/waiting.h"

namespace berth::node {
namespace {

constexpr std::string_view kExclusiveSuffix = ".exclusive";

struct Hierarchies {
  bool is_version_2 = false;
  // In version 2 these three are one.
  Path cpu;
  Path cpuset;
  Path memory;
  std::vector<Path> all;
};

Hierarchies FindHierarchies() {
  const std::unique_ptr<libmnt_table, void (*)(libmnt_table*)> table(mnt_new_table_from_file("/proc/self/mountinfo"),
                                                                     mnt_unref_table);
  const std::unique_ptr<libmnt_iter, void (*)(libmnt_iter*)> cursor(mnt_new_iter(MNT_ITER_FORWARD), mnt_free_iter);
  if (table == nullptr) ThrowErrno("read", "/proc/self/mountinfo");
  Hierarchies found;
  for (libmnt_fs* mount = nullptr; mnt_table_next_fs(table.get(), cursor.get(), &mount) == 0;) {
    const std::string folder = mnt_fs_get_target(mount);
    // runc looks nowhere else.
    if (mnt_fs_match_fstype(mount, "cgroup,cgroup2") == 0 || !folder.starts_with("/sys/fs/cgroup")) continue;
    if (folder == "/sys/fs/cgroup") return {true, folder, folder, folder, {folder}};
    found.all.emplace_back(folder);
    if (mnt_fs_match_options(mount, "cpu") != 0) found.cpu = folder;
    if (mnt_fs_match_options(mount, "cpuset") != 0) found.cpuset = folder;
    if (mnt_fs_match_options(mount, "memory") != 0) found.memory = folder;
  }
  if (found.cpu.empty() || found.cpuset.empty() || found.memory.empty()) {
    throw FailedPrecondition("the control groups for cpu, cpuset and memory are not mounted")
        .WithAdvice("Run `mount -t cgroup2 none /sys/fs/cgroup`.");
  }
  return found;
}

const Hierarchies& Mounted() {
  static const Hierarchies kMounted = FindHierarchies();
  return kMounted;
}

Strings Subgroups(const Path& folder) {
  Strings names = ListFolder(folder);
  std::erase_if(names, [&](const std::string& name) { return !Stat(folder / name / "cgroup.procs"); });
  return names;
}

Error StillInUse(const Path& folder) {
  return FailedPrecondition("a process is still in the control group {}", folder.string())
      .WithAdvice("It may be stuck on a device. Its cgroup.procs lists it.");
}

void RemoveGroup(const Path& folder) {
  for (const std::string& name : Subgroups(folder)) RemoveGroup(folder / name);
  if (!RemoveFolderIfEmpty(folder)) throw StillInUse(folder);
}

// Returns whether there was any.
bool SignalProcesses(const Path& folder) {
  bool has_any = false;
  for (const std::string& name : Subgroups(folder)) has_any |= SignalProcesses(folder / name);
  const std::string list = ReadText(folder / "cgroup.procs").value_or("");
  for (const absl::string_view line : absl::StrSplit(list, '\n')) {
    pid_t process = 0;
    // A process of another PID namespace is listed as 0, which to kill(2) means the caller's own group.
    if (!absl::SimpleAtoi(line, &process) || process <= 0) continue;
    kill(process, SIGKILL);
    has_any = true;
  }
  return has_any;
}

// Version 2's weights are too coarse to be added up, so each Burstable pod's request is noted here.
Path RequestNotes(const Path& root) { return Ledger::Folder() / "burstable" / FileNameFor(root.string()); }

}  // namespace

void KillGroup(const Path& group) {
  if (WaitUntil(seconds(10), [&] { return !SignalProcesses(Mounted().cpu / group); })) return;
  throw StillInUse(Mounted().cpu / group);
}

std::string CpuClaim(int cpu) { return fmt::format("cpu{}", cpu); }

Path PodGroup(const Path& root, Qos qos, const Holder& pod) {
  const std::string name = "pod" + Digest((pod.state_folder / pod.agent / pod.name).string());
  if (qos == Qos::kGuaranteed) return root / name;
  return root / (qos == Qos::kBurstable ? "burstable" : "besteffort") / name;
}

Path ContainerGroup(const Path& pod_group, const std::string& name, bool has_exclusive_cores) {
  // The prefix keeps a container named "tasks" from meeting the file of that name.
  return pod_group / fmt::format("container-{}{}", name, has_exclusive_cores ? kExclusiveSuffix : "");
}

Cgroups::Cgroups(Path root, const Ledger& /*locked*/) : root_(std::move(root)) {}

bool Cgroups::IsVersion2() { return Mounted().is_version_2; }

void Cgroups::Create(const Path& group) const {
  Path parent;
  for (const Path& name : group) {
    const Path child = parent / name;
    if (IsVersion2()) WriteAttribute(Mounted().cpu / parent / "cgroup.subtree_control", "+cpu +cpuset +memory");
    for (const Path& hierarchy : {Mounted().cpu, Mounted().cpuset, Mounted().memory})
      MakeFolders(hierarchy / child, 0755);
    // In version 1 a new group has no CPUs or memory at all.
    for (const char* file : {"cpuset.cpus", "cpuset.mems"}) {
      if (IsVersion2() || ReadText(Mounted().cpuset / child / file) != "\n") continue;
      WriteAttribute(Mounted().cpuset / child / file, ReadText(Mounted().cpuset / parent / file).value());
    }
    parent = child;
  }
}

void Cgroups::SetShares(const Path& group, int64_t millicores) const {
  const int64_t shares = CpuShares(millicores);
  WriteAttribute(Mounted().cpu / group / (IsVersion2() ? "cpu.weight" : "cpu.shares"),
                 std::to_string(IsVersion2() ? CpuWeight(shares) : shares));
}

void Cgroups::UpdateBurstableShares() const {
  int64_t sum = 0;
  for (const Path& note : ListStates(RequestNotes(root_)))
    sum += ReadState(note).value().value("millicores", int64_t{0});
  if (Stat(Mounted().cpu / root_ / "burstable")) SetShares(root_ / "burstable", sum);
}

void Cgroups::CreatePod(const Path& group, const Demand& total, bool has_exclusive_cores) const {
  Create(group);
  SetShares(root_, sysconf(_SC_NPROCESSORS_ONLN) * 1000);
  SetShares(group, total.millicores.request);
  if (group.parent_path() == root_ / "besteffort") SetShares(group.parent_path(), 0);
  if (group.parent_path() == root_ / "burstable") {
    MakeFolders(RequestNotes(root_));
    WriteState(RequestNotes(root_) / group.filename(), {{"millicores", total.millicores.request}},
               Durability::kThisBoot);
    UpdateBurstableShares();
  }
  // A new group's period is kCpuPeriod.
  if (total.millicores.limit > 0 && !has_exclusive_cores) {
    WriteAttribute(Mounted().cpu / group / (IsVersion2() ? "cpu.max" : "cpu.cfs_quota_us"),
                   std::to_string(CpuQuota(total.millicores.limit)));
  }
  if (total.memory.limit > 0) {
    WriteAttribute(Mounted().memory / group / (IsVersion2() ? "memory.max" : "memory.limit_in_bytes"),
                   std::to_string(total.memory.limit));
  }
}

void Cgroups::CreateContainer(const Path& group, const CpuSet& cpus) const {
  Create(group);
  WriteAttribute(Mounted().cpuset / group / "cpuset.cpus", FormatCpuList(cpus));
}

void Cgroups::RemovePod(const Path& group) const {
  for (const Path& hierarchy : Mounted().all) RemoveGroup(hierarchy / group);
  RemoveFile(RequestNotes(root_) / group.filename());
  UpdateBurstableShares();
  // runc makes groups in the other hierarchies without the lock, but only below a pod that exists in this one.
  for (Path above = group.parent_path(); !above.empty(); above = above.parent_path()) {
    if (!RemoveFolderIfEmpty(Mounted().cpu / above)) break;
    for (const Path& hierarchy : Mounted().all) RemoveFolderIfEmpty(hierarchy / above);
    if (above == root_) break;
  }
}

CpuSet Cgroups::SharedCpus() const {
  const char* file = IsVersion2() ? "cpuset.cpus.effective" : "cpuset.effective_cpus";
  CpuSet cpus = ParseCpuList(ReadText(Mounted().cpuset / root_ / file).value_or(""));
  // The root may not exist yet, or its making may have been cut short.
  if (cpus.empty()) cpus = ParseCpuList(ReadText(Mounted().cpuset / file).value_or(""));
  std::erase_if(cpus, [](int cpu) { return Ledger::HolderOf(CpuClaim(cpu)).has_value(); });
  return cpus;
}

std::vector<Path> Cgroups::SharingContainers() const {
  std::vector<Path> containers;
  for (const char* tier : {"", "burstable", "besteffort"}) {
    const Path folder = Mounted().cpuset / root_ / tier;
    for (const std::string& pod : ListFolder(folder)) {
      if (!pod.starts_with("pod")) continue;
      for (const std::string& name : ListFolder(folder / pod)) {
        if (name.starts_with("container-") && !name.ends_with(kExclusiveSuffix))
          containers.push_back(folder / pod / name);
      }
    }
  }
  return containers;
}

void Cgroups::UpdateSharingContainers() const {
  const CpuSet shared = SharedCpus();
  if (shared.empty()) return;
  for (const Path& container : SharingContainers()) {
    // runc may be removing it.
    const Descriptor file = OpenIfPresent(container / "cpuset.cpus", O_WRONLY);
    const std::string list = FormatCpuList(shared);
    if (file && write(file.get(), list.data(), list.size()) < 0 && errno != ENODEV) ThrowErrno("confine", container);
  }
}

}  // namespace berth::node
