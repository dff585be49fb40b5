#include "node/berthd/commands.h"
#include "node/berthd/foreground.h"
#include "node/host/mounts.h"
#include "node/manifest/read_pod.h"

namespace berth::node {
namespace {

Pods ReadPods(const Path& manifest, const Path& state_folder) {
  Catalog catalog;
  catalog.Add(ReadDocuments(Field::ReadFile(manifest)));
  const PodReader reader(catalog, state_folder);
  reader.CheckOtherDocuments();
  Pods pods;
  std::map<std::string, std::string> volumes;
  for (const Document* document : catalog.All("Pod")) {
    const auto pod = std::make_shared<const Pod>(reader.Read(*document));
    CheckSharedVolumes(*pod, volumes);
    pods[pod->name] = pod;
  }
  if (pods.empty()) throw InvalidArgument("{} has no Pod", manifest.string()).WithAdvice("Add a document of kind Pod.");
  return pods;
}

std::string Describe(const PodVolume& volume) {
  if (const auto* attachment = std::get_if<Attachment>(&volume.source)) return attachment->spec.Describe();
  if (const auto* host = std::get_if<HostPath>(&volume.source)) return "the host's " + host->path.string();
  if (const auto* empty = std::get_if<EmptyFolder>(&volume.source)) {
    return empty->is_in_memory ? "an empty folder in memory" : "an empty folder";
  }
  return fmt::format("{} files in memory", std::get<ProjectedFiles>(volume.source).files.size());
}

void PrintContainer(const Pod& pod, const Container& container, Qos qos) {
  fmt::print("  {}container {}: {:?} in {}\n", container.is_init ? "init " : "", container.name,
             fmt::join(container.arguments_as_written, " "),
             container.image.empty() ? "the host's programs" : container.image.string());
  const Demand& demand = container.demand;
  if (const int cores = ExclusiveCores(demand, qos); cores > 0) {
    fmt::print("    exclusive cores: {}\n", cores);
  } else {
    fmt::print("    cpu shares: {}\n", CpuShares(demand.millicores.request));
    if (demand.millicores.limit > 0)
      fmt::print("    cpu quota: {} of {} us\n", CpuQuota(demand.millicores.limit), kCpuPeriod);
  }
  if (demand.memory.limit > 0) fmt::print("    memory limit: {} bytes\n", demand.memory.limit);
  for (const auto& [resource, count] : demand.devices) fmt::print("    {}: {}\n", resource, count);
  for (const VolumeMount& mount : container.mounts) {
    const bool is_read_only = mount.is_read_only || pod.volume(mount.volume).is_read_only;
    fmt::print("    {}: {}{}\n", mount.path.string(), mount.volume, is_read_only ? ", read-only" : "");
  }
}

void PrintPlan(const Pod& pod) {
  const Qos qos = QosOf(pod.demands());
  fmt::print("pod {}: {}, restartPolicy {}, {}\n", pod.name, NameOf(qos), pod.restart_policy,
             pod.uses_host_network ? "the host's network" : "loopback only");
  for (const PodVolume& volume : pod.volumes) fmt::print("  volume {}: {}\n", volume.name, Describe(volume));
  for (const Container& container : pod.containers) PrintContainer(pod, container, qos);
}

void Warn(const Error& error) { fmt::print(stderr, "berth: {}\n", error.what()); }

int StatusOf(const Pods& pods, const Foreground& foreground) {
  int status = 0;
  for (const auto& [name, pod] : pods) {
    const std::optional<PodReport> report = foreground.agent().ReportOf(*pod);
    if (report && !report->message.empty()) fmt::print(stderr, "berth: pod {}: {}\n", name, report->message);
    if (status == 0 && report) status = report->status;
    // A signal kept a container from ever starting.
    const bool is_cut_short = !report || report->containers.empty() || report->containers.back().state != "ended";
    if (status == 0 && is_cut_short && foreground.signal() != 0) status = 128 + foreground.signal();
  }
  return status;
}

}  // namespace

int Up(const UpOptions& options) {
  const Path state_folder = TrueName(options.state_folder);
  const Pods pods = ReadPods(options.manifest, state_folder);
  const NodeConfig config = NodeConfig::Load();
  if (options.is_dry_run) {
    for (const auto& [name, pod] : pods) PrintPlan(*pod);
    return 0;
  }

  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  const Site site = Site::ForCommand(OpenStateFolder(state_folder), pods.begin()->first);
  for (const Error& failure : ReleaseAbandoned(site.state_folder, /*includes_daemon=*/false, signals)) Warn(failure);
  FileLock lock = site.TryLock();
  if (!lock) {
    throw FailedPrecondition("the pod {} is already running", pods.begin()->first)
        .WithAdvice("Wait for the other `berth up` to end, or give this pod another name.");
  }
  RemoveTree(site.all_results());

  Foreground foreground(site, std::move(lock), config, signals);
  bool has_failed = false;
  try {
    foreground.Run(pods,
                   std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(options.timeout_seconds)));
  } catch (const Error& error) {
    Warn(error);
    has_failed = true;
  }
  foreground.Release();
  const int status = has_failed ? 1 : StatusOf(pods, foreground);
  site.Close();
  return status;
}

void Down(const std::string& state_folder) {
  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  const Path folder = OpenStateFolder(state_folder);
  // If the folder was deleted, its agents' claims are all that is left of them.
  for (const Site& site : AllSites(/*includes_deleted=*/true)) {
    if (site.state_folder == folder) MakeFolders(site.folder());
  }
  std::vector<Error> failures = ReleaseAbandoned(folder, /*includes_daemon=*/true, signals);
  if (!failures.empty()) {
    std::for_each(failures.begin(), failures.end() - 1, Warn);
    throw Error(failures.back());
  }
  for (const Site& site : SitesIn(folder))
    fmt::print("The agent {} is running, and keeps what it holds.\n", site.agent);
}

}  // namespace berth::node
