#include "node/agent/pod_resources.h"

#include "node/containers/launch.h"
#include "node/containers/pod_plan.h"
#include "node/host/mounts.h"
#include "node/volumes/host_path.h"
#include "node/volumes/iscsi_disk.h"
#include "node/volumes/pod_local.h"

namespace berth::node {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Grant, cores, devices)

namespace {

class VolumeResource : public Resource {
 public:
  VolumeResource(Identity identity, const VolumeSpec& spec, const Site& site)
      : Resource(std::move(identity)), volume_(VolumeAt(site, spec)) {}

  void SetUp(const Progress& progress) override { volume_.Stage(progress); }
  void TearDown() override { volume_.Unstage(); }
  Json Record() const override { return ToJson(volume_.spec()); }
  std::string Fault() const override { return volume_.Fault(); }

  // A corrected password is tried at once.
  std::string Revision() const override {
    const ChapSecret& chap = volume_.spec().iscsi.chap;
    return fmt::format("{}\n{}\n{}\n{}", chap.user, chap.password, chap.target_user, chap.target_password);
  }

  Json Details() const override {
    Json details = {{"source", volume_.spec().Describe()}};
    if (const std::optional<BlockDevice> device = volume_.device()) {
      details.update({{"device", device->node()}, {"number", NumberText(device->number())}});
    }
    return details;
  }

 private:
  Volume volume_;
};

// Looks after the paths of a reserved iSCSI disk. Nothing needs it, so a path that is down holds up no pod.
class FenceResource : public Resource {
 public:
  FenceResource(Identity identity, VolumeSpec spec) : Resource(std::move(identity)), spec_(std::move(spec)) {}

  void SetUp(const Progress& progress) override { KeepPathsRegistered(spec_, progress); }
  void TearDown() override {}  // The reservation ends with the volume.
  Json Record() const override { return nullptr; }
  std::string Fault() const override { return HasPathDown(spec_) ? "a path is down" : ""; }

 private:
  VolumeSpec spec_;
};

// What a pod's resources need in order to be torn down.
struct PodRecord {
  std::string pod;
  Path group;
  int64_t grace_seconds = 0;
  std::string volume;  // For a mount.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PodRecord, pod, group, grace_seconds, volume)

class PodPart : public Resource {
 public:
  // `pod` is null if it was restored.
  PodPart(Identity identity, PodRecord record, std::shared_ptr<const Pod> pod, SharedContext context)
      : Resource(std::move(identity)), record_(std::move(record)), pod_(std::move(pod)), context_(std::move(context)) {}

  Json Record() const override { return record_; }

 protected:
  PodFolder folder() const { return context_->site.pod(record_.pod); }
  Holder holder() const { return context_->site.holder("pod " + record_.pod); }

  const PodRecord record_;
  const std::shared_ptr<const Pod> pod_;
  const SharedContext context_;
};

// The pod's folder, control group, cores and devices.
class AllocationResource : public PodPart {
 public:
  using PodPart::PodPart;

  void SetUp(const Progress& /*progress*/) override {
    CheckRunnable(*pod_);
    MakeFolders(folder().memory());
    if (!IsMountPoint(folder().memory())) Mount("berth", folder().memory(), "tmpfs", "mode=700");
    if (ReadState(folder().grants())) return;
    const std::vector<Grant> grants = Allocate(pod_->demands(), holder(), context_->config);
    WriteState(folder().grants(), {{"grants", grants}, {"qos", NameOf(QosOf(pod_->demands()))}}, Durability::kThisBoot);
  }

  void TearDown() override {
    Deallocate(record_.group, holder());
    RemoveTree(folder().root());
  }

  Json Details() const override {
    const Json state = ReadState(folder().grants()).value_or(Json::object());
    Grant all;
    for (const Grant& grant : state.value("grants", std::vector<Grant>())) {
      all.cores.insert(grant.cores.begin(), grant.cores.end());
      for (const std::string& device : grant.devices) {
        if (std::ranges::count(all.devices, device) == 0) all.devices.push_back(device);
      }
    }
    return {{"qos", state.value("qos", "")},
            {"cgroup", "/" / record_.group},
            {"cores", all.cores},
            {"devices", all.devices}};
  }
};

// One volume as one pod sees it.
class MountResource : public PodPart {
 public:
  using PodPart::PodPart;

  void SetUp(const Progress& /*progress*/) override {
    const PodVolume& volume = pod_->volume(record_.volume);
    MakeFolders(target().parent_path());
    if (const auto* attachment = std::get_if<Attachment>(&volume.source)) {
      const VolumeSpec& spec = attachment->spec;
      if (attachment->is_for_one_pod) {
        Ledger().Claim("use " + context_->site.volume(spec.name).string(), own_holder(), "the ReadWriteOncePod volume");
      }
      VolumeAt(context_->site, spec).Publish(target(), volume.is_read_only, pod_->ownership);
    } else if (const auto* host = std::get_if<HostPath>(&volume.source)) {
      PrepareHostPath(host->path, host->type);
    } else if (const auto* empty = std::get_if<EmptyFolder>(&volume.source)) {
      MakeEmptyFolder(target(), *empty, Access());
    } else {
      ProjectFiles(target(), std::get<ProjectedFiles>(volume.source), Access());
    }
  }

  void TearDown() override {
    RemoveTree(folder().sub_paths(record_.volume));
    RemoveTree(target());
    Ledger().ReleaseAll(own_holder());
  }

  std::string Fault() const override {
    const bool is_bound = std::holds_alternative<Attachment>(pod_->volume(record_.volume).source);
    return is_bound && !IsMountPoint(target()) ? "it is not mounted" : "";
  }

  std::string Revision() const override {
    std::string contents;
    if (const auto* projection = std::get_if<ProjectedFiles>(&pod_->volume(record_.volume).source)) {
      for (const auto& [name, file] : projection->files) contents += fmt::format("{:?}{:?}", name, file.contents);
    }
    return contents;
  }

  Json Details() const override { return {{"pod", record_.pod}, {"path", target()}}; }

 private:
  Path target() const { return folder().volume(record_.volume); }
  Holder own_holder() const { return context_->site.holder(identity().key()); }

  FolderAccess Access() const {
    FolderAccess access = {.ownership = pod_->ownership};
    for (const Container& container : pod_->containers) {
      const bool is_user = std::ranges::count(container.mounts, record_.volume, &VolumeMount::volume) > 0;
      if (is_user) access.selinux_label = container.security.file_label;
    }
    return access;
  }
};

// The containers.
class PodResource : public PodPart {
 public:
  using PodPart::PodPart;

  void SetUp(const Progress& /*progress*/) override {
    // In the foreground the pod ends if this pipe has no writer, so the new one is opened before the old is closed.
    control_ = FindSupervisor(folder());
    if (!control_ && !IsFinished()) {
      const Launch launch = {.pod_group = record_.group,
                             .grants = ReadState(folder().grants()).value().at("grants").get<std::vector<Grant>>(),
                             .results = results(),
                             .is_foreground = context_->site.is_foreground()};
      control_ = StartSupervisor(*pod_, folder(), launch, context_->config);
    }
    context_->watch_pod(control_);
  }

  void TearDown() override { StopPod(folder(), record_.group, seconds(record_.grace_seconds)); }

  std::string Fault() const override {
    return FindSupervisor(folder()) || IsFinished() ? "" : "its supervisor has ended";
  }

 private:
  Path results() const { return context_->site.results(record_.pod); }

  bool IsFinished() const {
    const std::optional<PodReport> report = PodReport::Read(results(), identity().version);
    return report && report->is_finished();
  }

  Descriptor control_;
};

}  // namespace

Volume VolumeAt(const Site& site, const VolumeSpec& spec) {
  return {spec, site.volume(spec.name), site.holder("volume " + spec.name)};
}

Reconciler::Resources ResourcesOf(const std::shared_ptr<const Pod>& pod, const SharedContext& context) {
  const Site& site = context->site;
  PodRecord record = {
      .pod = pod->name,
      .group = PodGroup(context->config.cgroup_root, QosOf(pod->demands()), site.holder("pod " + pod->name)),
      .grace_seconds = pod->grace_seconds};
  const Identity allocation = {"allocation", pod->name, pod->version};
  Identity containers = {"pod", pod->name, pod->version, {allocation.key()}};
  Reconciler::Resources resources = {std::make_shared<AllocationResource>(allocation, record, pod, context)};
  for (const PodVolume& volume : pod->volumes) {
    Identity mount = {"mount", pod->name + "/" + volume.name, pod->version, {allocation.key()}};
    if (const auto* attachment = std::get_if<Attachment>(&volume.source)) {
      const VolumeSpec& spec = attachment->spec;
      const Identity attached = {"volume", spec.name, VersionOf(spec) + (spec.is_temporary ? pod->version : "")};
      resources.push_back(std::make_shared<VolumeResource>(attached, spec, site));
      mount.needs.push_back(attached.key());
      const Identity fence = {"fence", spec.name, attached.version, {attached.key()}};
      if (IsFenced(spec)) resources.push_back(std::make_shared<FenceResource>(fence, spec));
    }
    record.volume = volume.name;
    resources.push_back(std::make_shared<MountResource>(mount, record, pod, context));
    containers.needs.push_back(mount.key());
  }
  record.volume.clear();
  resources.push_back(std::make_shared<PodResource>(containers, record, pod, context));
  return resources;
}

std::shared_ptr<Resource> RestoreResource(Identity identity, const Json& record, const SharedContext& context) {
  if (identity.kind == "volume") {
    return std::make_shared<VolumeResource>(std::move(identity), VolumeSpecFromJson(record), context->site);
  }
  if (identity.kind == "fence") return std::make_shared<FenceResource>(std::move(identity), VolumeSpec());
  const auto part = record.get<PodRecord>();
  if (identity.kind == "mount") return std::make_shared<MountResource>(std::move(identity), part, nullptr, context);
  if (identity.kind == "pod") return std::make_shared<PodResource>(std::move(identity), part, nullptr, context);
  return std::make_shared<AllocationResource>(std::move(identity), part, nullptr, context);
}

}  // namespace berth::node
