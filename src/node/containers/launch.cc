#include "node/containers/launch.h"

#include <poll.h>

#include <algorithm>

#include "node/containers/capabilities.h"
#include "node/containers/confinement.h"
#include "node/containers/oci_spec.h"
#include "node/containers/pod_plan.h"
#include "node/host/command.h"
#include "node/host/mounts.h"

namespace berth::node {
namespace {

void WriteEtc(const Pod& pod, const PodFolder& folder) {
  MakeFolders(folder.etc());
  ReplaceFile(folder.etc() / "hostname", pod.host_name + "\n", 0644);
  const std::string hosts = fmt::format("127.0.0.1 localhost {0}\n::1 localhost {0}\n", pod.host_name);
  ReplaceFile(folder.etc() / "hosts", pod.uses_host_network ? ReadText("/etc/hosts").value_or(hosts) : hosts, 0644);
  if (pod.uses_host_network) ReplaceFile(folder.etc() / "resolv.conf", ReadText("/etc/resolv.conf").value_or(""), 0644);
}

std::vector<NamedDevice> LookUp(const Strings& names, const NodeConfig& config) {
  if (names.empty()) return {};
  const Inventory inventory = ListNamedDevices(config);
  std::vector<NamedDevice> devices;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(inventory.devices, name, &NamedDevice::name);
    if (found == inventory.devices.end()) throw NotFound("the device {} has gone", name);
    devices.push_back(*found);
  }
  return devices;
}

ContainerPlan WriteBundle(const Pod& pod, const Container& container, const PodFolder& folder, const Grant& grant,
                          const Path& pod_group, const NodeConfig& config) {
  const bool has_cores = !grant.cores.empty();
  ContainerPlan plan = {.name = container.name,
                        .is_init = container.is_init,
                        .image = container.image,
                        .group = ContainerGroup(pod_group, container.name, has_cores),
                        .cores = FormatCpuList(grant.cores)};
  for (size_t i = 0; i < container.mounts.size(); ++i) {
    const VolumeMount& mount = container.mounts[i];
    if (mount.sub_path.empty()) continue;
    plan.sub_paths.push_back(
        {SourceOf(pod.volume(mount.volume), folder), mount.sub_path, folder.sub_path(mount.volume, plan.name, i)});
  }
  const Json spec = MakeOciSpec(pod, container, folder, {plan.group, has_cores, LookUp(grant.devices, config)});
  MakeFolders(folder.bundle(container.name));
  ReplaceFile(folder.bundle(container.name) / "config.json", ToText(spec));
  return plan;
}

void Request(const Descriptor& control, char request) {
  // It fails only if the supervisor has just ended.
  [[maybe_unused]] const ssize_t count = write(control.get(), &request, 1);
}

}  // namespace

Descriptor StartSupervisor(const Pod& pod, const PodFolder& folder, const Launch& launch, const NodeConfig& config) {
  KillGroup(launch.pod_group);
  WriteEtc(pod, folder);
  MakeFolders(folder.shared_memory());
  if (!IsMountPoint(folder.shared_memory())) {
    Mount("shm", folder.shared_memory(), "tmpfs", "nosuid,nodev,noexec,mode=1777,size=64m");
  }
  PodPlan plan = {.version = pod.version,
                  .restart_policy = pod.restart_policy,
                  .grace_seconds = pod.grace_seconds,
                  .deadline_seconds = pod.deadline_seconds,
                  .host_name = pod.host_name,
                  .uses_host_network = pod.uses_host_network,
                  .uses_host_ipc = pod.uses_host_ipc,
                  .is_foreground = launch.is_foreground,
                  .results = launch.results};
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    plan.containers.push_back(
        WriteBundle(pod, pod.containers[i], folder, launch.grants.at(i), launch.pod_group, config));
  }
  plan.Write(folder);

  if (mkfifo(folder.control().c_str(), 0600) != 0 && errno != EEXIST) ThrowErrno("make", folder.control());
  // A reader that is a writer too never sees the pipe end.
  const Descriptor reader = Open(folder.control(), (launch.is_foreground ? O_RDONLY : O_RDWR) | O_NONBLOCK);
  Descriptor control = Open(folder.control(), O_WRONLY | O_NONBLOCK);
  // Through /proc it is this very program, even if a newer one has been installed over it.
  Command command = {.arguments = {"/proc/self/exe", "supervise", folder.root()}, .input = reader.get()};
  if (launch.is_foreground) {
    command.output = STDOUT_FILENO;
    command.errors = STDERR_FILENO;
  }
  RunCommand(command);
  return control;
}

Descriptor FindSupervisor(const PodFolder& folder) {
  Descriptor control = TryOpen(folder.control(), O_WRONLY | O_NONBLOCK);
  if (!control && errno != ENXIO && errno != ENOENT) ThrowErrno("open", folder.control());
  return control;
}

void StopPod(const PodFolder& folder, const Path& pod_group, seconds grace) {
  if (const Descriptor control = FindSupervisor(folder)) {
    Request(control, kStopRequest);
    pollfd ended = {control.get(), 0};
    const Deadline deadline = Clock::now() + grace + seconds(10);
    while (!HasPassed(deadline) && poll(&ended, 1, MillisecondsUntil(deadline)) <= 0) continue;
  }
  KillGroup(pod_group);
}

void HurryPod(const PodFolder& folder) {
  if (const Descriptor control = FindSupervisor(folder)) Request(control, kKillRequest);
}

void CheckRunnable(const Pod& pod) {
  RequireProgram("runc");
  for (const Container& container : pod.containers) {
    CapabilitiesFor(container.security);
    if (!container.image.empty() && !std::filesystem::is_directory(container.image)) {
      throw FailedPrecondition("the image {} is not a folder", container.image.string())
          .WithAdvice("Unpack a root filesystem there, or use `image: host`.");
    }
    if (!container.security.process_label.empty() && !HasSelinux()) {
      throw FailedPrecondition("container {} has seLinuxOptions, and SELinux is off on this machine", container.name)
          .WithAdvice("Remove seLinuxOptions, or turn SELinux on.");
    }
  }
}

}  // namespace berth::node
