#include "node/manifest/read_pod.h"

#include <algorithm>
#include <set>

#include "node/manifest/read_container.h"
#include "node/volumes/sub_path.h"

namespace berth::node {
namespace {

ProjectedFiles ReadProjection(const Field& field, const std::string& kind, const Field& name, const std::string& space,
                              const Catalog& catalog) {
  const bool is_optional = field["optional"].FlagOr(false);
  const KeyValues data = catalog.Data(kind, space, name, is_optional).value_or(KeyValues());
  const auto default_mode = static_cast<mode_t>(field["defaultMode"].Integer(0, 0777).value_or(0644));
  ProjectedFiles projection;
  if (field["items"].Items().empty()) {
    for (const auto& [key, value] : data) projection.files[key] = {value, default_mode};
  }
  for (const Field& item : field["items"].Items()) {
    const std::string key = item["key"].Text();
    const Path path = item["path"].Text();
    item["path"].Within([&] { CheckSubPath(path); });
    const auto mode = static_cast<mode_t>(item["mode"].Integer(0, 0777).value_or(default_mode));
    if (data.contains(key)) {
      projection.files[path.lexically_normal()] = {data.at(key), mode};
    } else if (!is_optional) {
      throw item["key"].Locate(NotFound("{} has no key {}", name.Text(), key));
    }
  }
  return projection;
}

void AddGroup(Pod& pod, int64_t group) {
  if (std::ranges::count(pod.supplemental_groups, group) == 0) pod.supplemental_groups.push_back(group);
}

void ReadGroups(const Field& security, Pod& pod) {
  const bool always_walks = security["fsGroupChangePolicy"].OneOf({"OnRootMismatch", "Always"}) == "Always";
  if (const std::optional<int64_t> group = security["fsGroup"].Integer(0, INT32_MAX)) {
    pod.ownership = {.group = static_cast<gid_t>(*group), .always_walks = always_walks};
    AddGroup(pod, *group);
  }
  for (const Field& item : security["supplementalGroups"].Items()) {
    item.Text();
    AddGroup(pod, item.Integer(0, INT32_MAX).value());
  }
}

// Checks each use of the volume, and gives it its users' SELinux label. Returns whether there is any.
bool MatchUses(const Field& field, const Pod& pod, PodVolume& volume) {
  Attachment* attachment = std::get_if<Attachment>(&volume.source);
  const bool is_block = attachment != nullptr && attachment->spec.is_block;
  std::set<std::string> labels;
  for (const Container& container : pod.containers) {
    for (const VolumeMount& mount : container.mounts) {
      if (mount.volume != volume.name) continue;
      if (mount.is_device != is_block) {
        throw field.Locate(InvalidArgument("container {} uses {} under {}", container.name,
                                           is_block ? "this raw device" : "this filesystem",
                                           is_block ? "volumeMounts" : "volumeDevices")
                               .WithAdvice("A claim with volumeMode: Block goes under volumeDevices, and any other "
                                           "volume under volumeMounts."));
      }
      labels.insert(container.security.file_label);
    }
  }
  if (attachment != nullptr && !is_block && !labels.empty()) {
    if (labels.size() > 1) throw field.Locate(InvalidArgument("its containers have different SELinux labels"));
    attachment->spec.selinux_context = *labels.begin();
  }
  return !labels.empty();
}

void ReadSettings(const Field& spec, Pod& pod) {
  constexpr int64_t kMostSeconds = INT32_MAX;
  pod.restart_policy = spec["restartPolicy"].OneOf({"Always", "OnFailure", "Never"});
  pod.grace_seconds = spec["terminationGracePeriodSeconds"].Integer(0, kMostSeconds).value_or(30);
  pod.deadline_seconds = spec["activeDeadlineSeconds"].Integer(1, kMostSeconds).value_or(0);
  pod.uses_host_network = spec["hostNetwork"].FlagOr(false);
  pod.uses_host_ipc = spec["hostIPC"].FlagOr(false);
  pod.uses_host_pids = spec["hostPID"].FlagOr(false);
  if (spec["hostname"]) pod.host_name = ReadName(spec["hostname"]);
  if (pod.uses_host_network) pod.host_name = HostName();
  // With no cluster there are no services and no cluster DNS, so these have one meaning.
  spec["enableServiceLinks"].FlagOr(false);
  spec["dnsPolicy"].OneOf({"Default", "ClusterFirst"});
  spec["automountServiceAccountToken"].OneOf({"false"});
  ReadGroups(spec["securityContext"], pod);
}

}  // namespace

const PodVolume& Pod::volume(const std::string& name) const {
  const auto found = std::ranges::find(volumes, name, &PodVolume::name);
  BERTH_CHECK(found != volumes.end());
  return *found;
}

std::vector<Demand> Pod::demands() const {
  std::vector<Demand> all;
  for (const Container& container : containers) all.push_back(container.demand);
  return all;
}

PodReader::PodReader(const Catalog& catalog, const Path& state_folder)
    : catalog_(catalog), state_folder_(state_folder), binder_(catalog, state_folder) {}

PodVolume PodReader::ReadVolume(const Field& field, const Document& document, Pod& pod) const {
  PodVolume volume = {.name = ReadName(field["name"])};
  if (const Field reference = field["persistentVolumeClaim"]) {
    const Field name = reference["claimName"];
    const Document* claim = catalog_.Find("PersistentVolumeClaim", document.space, name.Text());
    if (claim == nullptr) {
      throw name.Locate(
          NotFound("there is no PersistentVolumeClaim {} in the namespace {}", name.Text(), document.space));
    }
    const BoundClaim bound = binder_.Bind(*claim);
    volume.source = bound.attachment;
    volume.is_read_only = reference["readOnly"].FlagOr(false) || bound.is_read_only;
    if (bound.group) AddGroup(pod, *bound.group);
  } else if (const Field iscsi = field["iscsi"]) {
    const VolumeSpec spec = ReadIscsiVolume(iscsi, document.space, catalog_);
    volume.source = Attachment{spec};
    volume.is_read_only = spec.is_read_only;
  } else if (const Field host = field["hostPath"]) {
    volume.source = HostPath{host.ResolvePath(host["path"].Text()), ReadHostPathType(host["type"])};
  } else if (const Field secret = field["secret"]) {
    volume.source = ReadProjection(secret, "Secret", secret["secretName"], document.space, catalog_);
    volume.is_read_only = true;
  } else if (const Field config = field["configMap"]) {
    volume.source = ReadProjection(config, "ConfigMap", config["name"], document.space, catalog_);
    volume.is_read_only = true;
  } else {
    // As in Kubernetes, a volume without a source is an emptyDir.
    const Field empty = field["emptyDir"];
    const EmptyFolder folder = {empty["medium"].OneOf({"", "Memory"}) == "Memory", empty["sizeLimit"].Quantity()};
    volume.source = folder;
    if (!folder.is_in_memory && folder.size > 0) {
      // Only a filesystem of its own can hold it to a size.
      const std::string name = fmt::format("{}_{}_{}", document.space, document.name, volume.name);
      volume.source = Attachment{{.name = name,
                                  .source = VolumeSpec::Source::kImage,
                                  .path = ImagePath(state_folder_, name),
                                  .size = static_cast<uint64_t>(folder.size),
                                  .is_temporary = true}};
    }
  }
  return volume;
}

Pod PodReader::Read(const Document& document) const {
  const Field spec = document.root["spec"];
  Pod pod = {.name = document.full_name(), .host_name = document.name.substr(0, 63)};
  ReadSettings(spec, pod);

  std::vector<Field> container_fields = spec["initContainers"].Items();
  const size_t init_count = container_fields.size();
  for (const Field& field : spec["containers"].Items()) container_fields.push_back(field);
  if (container_fields.size() == init_count)
    throw spec["containers"].Locate(InvalidArgument("a Pod needs a container"));
  for (const Field& field : container_fields) {
    Container container = ReadContainer(field, pod.containers.size() < init_count, document, catalog_);
    if (std::ranges::count(pod.containers, container.name, &Container::name) > 0) {
      throw field.Locate(InvalidArgument("another container is named {}", container.name));
    }
    pod.containers.push_back(std::move(container));
  }

  std::string identity = spec.Canonical();
  std::set<std::string> names;
  for (const Field& field : spec["volumes"].Items()) {
    PodVolume volume = ReadVolume(field, document, pod);
    if (!names.insert(volume.name).second)
      throw field.Locate(InvalidArgument("another volume is named {}", volume.name));
    if (!MatchUses(field, pod, volume)) continue;
    if (const auto* attachment = std::get_if<Attachment>(&volume.source)) identity += VersionOf(attachment->spec);
    pod.volumes.push_back(std::move(volume));
  }
  document.root.RefuseUnread();
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    for (const VolumeMount& mount : pod.containers[i].mounts) {
      if (names.contains(mount.volume)) continue;
      throw container_fields[i].Locate(NotFound("the Pod has no volume named {}", mount.volume));
    }
  }
  pod.version = Digest(identity);
  return pod;
}

void PodReader::CheckOtherDocuments() const {
  for (const Document* secret : catalog_.All("Secret")) ReadData(*secret);
  for (const Document* config : catalog_.All("ConfigMap")) ReadData(*config);
  for (const Document* volume : catalog_.All("PersistentVolume")) ReadPersistentVolume(*volume, catalog_);
  for (const Document* claim : catalog_.All("PersistentVolumeClaim")) binder_.Bind(*claim);
}

}  // namespace berth::node
