#include "node/containers/oci_spec.h"

#include <absl/strings/numbers.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <set>

#include "node/allocation/cgroups.h"
#include "node/containers/capabilities.h"
#include "node/containers/confinement.h"
#include "node/containers/root_filesystem.h"

namespace berth::node {
namespace {

using Propagation = VolumeMount::Propagation;

class SpecWriter {
 public:
  SpecWriter(const Pod& pod, const Container& container, const PodFolder& folder)
      : pod_(pod), container_(container), folder_(folder), groups_(pod.supplemental_groups) {}

  Json Write(const Placement& placement) {
    AddSystemMounts();
    AddVolumes();
    AddNamedDevices(placement.devices);
    if (container_.security.is_privileged) AddAllDevices();
    // A folder must be mounted before what lies in it.
    std::ranges::stable_sort(mounts_, {},
                             [](const Json& mount) { return mount["destination"].get<std::string>().size(); });

    Json& system = spec_["linux"];
    for (const char* type : {"mount", "cgroup"}) system["namespaces"].push_back({{"type", type}});
    if (!pod_.uses_host_pids) system["namespaces"].push_back({{"type", "pid"}});
    system["cgroupsPath"] = "/" / placement.group;
    AddLimits(placement.has_exclusive_cores, system["resources"]);
    spec_["ociVersion"] = "1.0.2";
    spec_["root"] = {{"path", "root"}, {"readonly", uses_host_image() || container_.security.has_read_only_root}};
    spec_["mounts"] = mounts_;
    spec_["process"] = Process();
    Confine(container_.security, spec_);
    return spec_;
  }

 private:
  bool uses_host_image() const { return container_.image.empty(); }

  // A later mount at the same place replaces an earlier one.
  void AddMount(const std::string& type, const Path& source, const Path& path, const Strings& options) {
    if (!destinations_.insert(path).second) {
      std::erase_if(mounts_, [&](const Json& mount) { return mount["destination"] == path.string(); });
    }
    mounts_.push_back({{"type", type}, {"source", source}, {"destination", path}, {"options", options}});
  }

  void AddBind(const Path& source, const Path& path, bool is_read_only, const std::string& propagation = "rprivate") {
    Strings options = {"rbind", propagation};
    // The second reaches the mounts below.
    if (is_read_only) options.insert(options.end(), {"ro", "rro"});
    AddMount("bind", source, path, options);
  }

  void AddSystemMounts() {
    const std::string kernel_access = container_.security.is_privileged ? "rw" : "ro";
    AddMount("proc", "proc", "/proc", {"nosuid", "noexec", "nodev"});
    AddMount("tmpfs", "tmpfs", "/dev", {"nosuid", "mode=755", "size=64m"});
    AddMount("devpts", "devpts", "/dev/pts", {"nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620"});
    AddMount("mqueue", "mqueue", "/dev/mqueue", {"nosuid", "noexec", "nodev"});
    AddMount("sysfs", "sysfs", "/sys", {"nosuid", "noexec", "nodev", kernel_access});
    AddMount("cgroup", "cgroup", "/sys/fs/cgroup", {"nosuid", "noexec", "nodev", kernel_access});
    AddBind(pod_.uses_host_ipc ? "/dev/shm" : folder_.shared_memory(), "/dev/shm", false);
    for (const std::string& name : ListFolder(folder_.etc())) AddBind(folder_.etc() / name, "/etc/" + name, true);
    if (!uses_host_image()) return;
    for (const HostImagePart& part : HostImageParts(pod_.uses_host_network)) {
      AddMount("bind", part.host_path, part.path, {"rbind", "rprivate", "ro", "rro", "rnosuid", "rnodev"});
    }
    if (!container_.security.has_read_only_root) AddMount("tmpfs", "tmpfs", "/tmp", {"nosuid", "nodev", "mode=1777"});
  }

  void AddDevice(const DeviceNode& node) {
    const std::optional<struct stat> status = Stat(node.host_path);
    if (!status) throw NotFound("the device {} has gone", node.host_path.string());
    if (!device_paths_.insert(node.path).second) return;
    Json device = {{"type", S_ISBLK(status->st_mode) ? "b" : "c"},
                   {"major", major(status->st_rdev)},
                   {"minor", minor(status->st_rdev)}};
    Json rule = device;
    rule.update({{"allow", true}, {"access", node.permissions}});
    spec_["linux"]["resources"]["devices"].push_back(rule);
    // The node is the container's own copy, so it can belong to the container's user.
    device.update({{"path", node.path},
                   {"fileMode", 0660 | (status->st_mode & S_IRWXO)},
                   {"uid", container_.security.user.value_or(0)},
                   {"gid", container_.security.group.value_or(0)}});
    spec_["linux"]["devices"].push_back(device);
  }

  void AddAllDevices() {
    for (const auto& entry : std::filesystem::recursive_directory_iterator("/dev")) {
      const std::string path = entry.path();
      const bool is_terminal = path.starts_with("/dev/pts/") || path == "/dev/ptmx" || path == "/dev/console";
      if (!is_terminal && !entry.is_symlink() && (entry.is_block_file() || entry.is_character_file())) {
        AddDevice({path, path});
      }
    }
    spec_["linux"]["resources"]["devices"] = Json::array({{{"allow", true}, {"access", "rwm"}}});
  }

  void AddVolumes() {
    Propagation widest = Propagation::kNone;
    const auto option_for = [](Propagation propagation) {
      if (propagation == Propagation::kNone) return "rprivate";
      return propagation == Propagation::kFromHost ? "rslave" : "rshared";
    };
    for (size_t i = 0; i < container_.mounts.size(); ++i) {
      const VolumeMount& mount = container_.mounts[i];
      const PodVolume& volume = pod_.volume(mount.volume);
      const bool is_read_only = mount.is_read_only || volume.is_read_only;
      const Path source =
          mount.sub_path.empty() ? SourceOf(volume, folder_) : folder_.sub_path(volume.name, container_.name, i);
      if (mount.is_device) {
        AddDevice({mount.path, source, is_read_only ? "r" : "rw"});
      } else {
        AddBind(source, mount.path, is_read_only, option_for(mount.propagation));
      }
      widest = std::max(widest, mount.propagation);
    }
    if (widest != Propagation::kNone) spec_["linux"]["rootfsPropagation"] = option_for(widest);
  }

  void AddEdits(const ContainerEdits& edits) {
    for (const DeviceNode& node : edits.nodes) AddDevice(node);
    for (const std::string& variable : edits.environment) {
      const size_t equals = variable.find('=');
      device_environment_[variable.substr(0, equals)] = equals != variable.npos ? variable.substr(equals + 1) : "";
    }
    groups_.insert(groups_.end(), edits.groups.begin(), edits.groups.end());
    for (const ContainerEdits::Mount& mount : edits.mounts) {
      Strings options = mount.options;
      if (mount.type == "bind") options.emplace_back("bind");
      AddMount(mount.type, mount.host_path, mount.path, options);
    }
    // Vendors' hooks link the driver's libraries into an image. The host's /usr has those links, and is read-only.
    if (uses_host_image()) return;
    for (const ContainerEdits::Hook& hook : edits.hooks) {
      spec_["hooks"][hook.stage].push_back(
          {{"path", hook.program}, {"args", hook.arguments}, {"env", hook.environment}});
    }
  }

  void AddNamedDevices(std::span<const NamedDevice> devices) {
    std::set<std::string> resources;
    for (const NamedDevice& device : devices) {
      if (resources.insert(device.resource).second) AddEdits(device.shared);
      AddEdits(device.own);
    }
  }

  void AddLimits(bool has_exclusive_cores, Json& resources) const {
    const Demand& demand = container_.demand;
    resources["cpu"]["shares"] = CpuShares(demand.millicores.request);
    if (demand.millicores.limit > 0 && !has_exclusive_cores) {
      resources["cpu"].update({{"quota", CpuQuota(demand.millicores.limit)}, {"period", kCpuPeriod}});
    }
    if (demand.memory.limit > 0) resources["memory"]["limit"] = demand.memory.limit;
    if (!Cgroups::IsVersion2()) return;
    if (demand.memory.limit > 0) resources["memory"]["swap"] = demand.memory.limit;  // The two together: no swap.
    resources["unified"]["memory.oom.group"] = "1";
  }

  int OomScore() const {
    const int64_t machine_memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    const int wanted = OomScoreAdjustment(container_.demand, QosOf(pod_.demands()), machine_memory);
    // The kernel lets only a process with this capability lower a score.
    int own = 0;
    const bool is_bound =
        !HasCapability("CAP_SYS_RESOURCE") && absl::SimpleAtoi(ReadText("/proc/self/oom_score_adj").value(), &own);
    return is_bound ? std::max(wanted, own) : wanted;
  }

  Json Process() const {
    std::map<std::string, std::string> variables = container_.environment;
    variables.insert(device_environment_.begin(), device_environment_.end());
    const std::string path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    variables.emplace("PATH", uses_host_image() ? fmt::format("{}:{}", kBerthCommandsFolder, path) : path);
    variables.emplace("HOSTNAME", pod_.host_name);
    Strings environment;
    for (const auto& [name, value] : variables) environment.push_back(name + "=" + value);
    const Security& security = container_.security;
    return {{"args", container_.arguments},
            {"env", environment},
            {"cwd", container_.working_folder},
            {"user",
             {{"uid", security.user.value_or(0)}, {"gid", security.group.value_or(0)}, {"additionalGids", groups_}}},
            {"oomScoreAdj", OomScore()}};
  }

  const Pod& pod_;
  const Container& container_;
  const PodFolder& folder_;
  Json spec_ = {{"linux", {{"resources", {{"devices", Json::array({{{"allow", false}, {"access", "rwm"}}})}}}}}};
  std::vector<Json> mounts_;
  std::set<Path> destinations_;
  std::set<Path> device_paths_;
  std::map<std::string, std::string> device_environment_;
  std::vector<int64_t> groups_;
};

}  // namespace

Path SourceOf(const PodVolume& volume, const PodFolder& folder) {
  // A hostPath is not bound in the pod's folder. Removing a copy of a tree of mounts could unmount the originals.
  const auto* host = std::get_if<HostPath>(&volume.source);
  return host != nullptr ? host->path : folder.volume(volume.name);
}

Json MakeOciSpec(const Pod& pod, const Container& container, const PodFolder& folder, const Placement& placement) {
  return SpecWriter(pod, container, folder).Write(placement);
}

}  // namespace berth::node
