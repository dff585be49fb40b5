#include "node/manifest/storage.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <set>

namespace berth::node {
namespace {

using AccessModes = std::set<std::string>;

AccessModes ReadAccessModes(const Document& document) {
  const Field field = document.root["spec"]["accessModes"];
  AccessModes modes;
  for (const Field& mode : field.Items()) {
    modes.insert(mode.OneOf({"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"}));
  }
  if (modes.empty()) throw field.Locate(InvalidArgument("this is required").WithAdvice("Add [ReadWriteOnce]."));
  if (modes.contains("ReadWriteOncePod") && modes.size() > 1) {
    throw field.Locate(InvalidArgument("ReadWriteOncePod cannot be combined with another mode"));
  }
  return modes;
}

bool IsBlock(const Document& document) {
  return document.root["spec"]["volumeMode"].OneOf({"Filesystem", "Block"}) == "Block";
}

int64_t RequestedSize(const Document& claim) {
  return claim.root["spec"]["resources"]["requests"]["storage"].Quantity();
}

std::string ReadFilesystemType(const Field& field) {
  std::string type = field.TextOr("");
  field.Within([&] { CheckFilesystemType(type); });
  return type;
}

// The claim that a volume is kept for. Empty if it names none.
std::string ReservedFor(const Document& volume) {
  const Field claim = volume.root["spec"]["claimRef"];
  claim.Skip();
  return claim ? claim["namespace"].TextOr("default") + "/" + claim["name"].Text() : "";
}

// Empty if the volume can serve the claim.
std::string Mismatch(const Document& claim, const Document& volume) {
  const std::string reserved = ReservedFor(volume);
  if (!reserved.empty() && reserved != claim.full_name()) return "it is reserved for the claim " + reserved;
  if (IsBlock(claim) != IsBlock(volume)) return "their volumeMode differs";
  if (!std::ranges::includes(ReadAccessModes(volume), ReadAccessModes(claim))) return "it lacks one of the accessModes";
  const Field capacity = volume.root["spec"]["capacity"]["storage"];
  if (capacity && capacity.Quantity() < RequestedSize(claim)) return "its capacity is too small";
  const KeyValues labels = volume.root["metadata"]["labels"].TextMap();
  if (!std::ranges::includes(labels, claim.root["spec"]["selector"]["matchLabels"].TextMap())) {
    return "its labels do not match the selector";
  }
  return "";
}

std::string ClassOf(const Document& document) { return document.root["spec"]["storageClassName"].TextOr(""); }

// Another node's /dev/sdb is not this one's.
void CheckNodeAffinity(const Field& affinity) {
  const std::string host = HostName();
  const auto is_here = [&](const std::string& name) {
    return name == "localhost" || absl::EqualsIgnoreCase(name, host) || name == host.substr(0, host.find('.'));
  };
  bool is_satisfied = !affinity;
  for (const Field& term : affinity["required"]["nodeSelectorTerms"].Items()) {
    bool holds = true;
    for (const Field& rule : term["matchExpressions"].Items()) {
      rule["key"].OneOf({"kubernetes.io/hostname"});
      const std::string relation = rule["operator"].OneOf({"In", "NotIn", "Exists"});
      const bool is_listed = std::ranges::any_of(rule["values"].Texts(), is_here);
      holds &= relation == "Exists" || is_listed == (relation == "In");
    }
    is_satisfied |= holds;
  }
  if (is_satisfied) return;
  throw affinity.Locate(FailedPrecondition("the volume is for another machine: this one is {}", host)
                            .WithAdvice("Name this machine there, or remove nodeAffinity."));
}

ChapSecret ReadChapSecret(const Field& reference, const std::string& space, const Catalog& catalog) {
  KeyValues values = catalog.Data("Secret", reference["namespace"].TextOr(space), reference["name"], false).value();
  ChapSecret secret = {values["node.session.auth.username"], values["node.session.auth.password"],
                       values["node.session.auth.username_in"], values["node.session.auth.password_in"]};
  if (secret.user.empty() || secret.password.empty()) {
    throw reference.Locate(
        InvalidArgument("the Secret lacks node.session.auth.username or node.session.auth.password"));
  }
  for (const std::string& text : {secret.user, secret.password, secret.target_user, secret.target_password}) {
    reference.Within([&] { CheckChapText(text); });
  }
  return secret;
}

std::string ReadIscsiName(const Field& field) {
  std::string name = field.Text();
  field.Within([&] { CheckIscsiName(name); });
  return name;
}

}  // namespace

VolumeSpec ReadIscsiVolume(const Field& iscsi, const std::string& space, const Catalog& catalog) {
  constexpr int kLastLun = 16383;
  VolumeSpec spec = {.source = VolumeSpec::Source::kIscsi};
  spec.iscsi.target = ReadIscsiName(iscsi["iqn"]);
  spec.iscsi.lun = static_cast<int>(iscsi["lun"].Integer(0, kLastLun).value_or(0));
  spec.name = fmt::format("{}_lun{}", spec.iscsi.target, spec.iscsi.lun);
  std::vector<Field> portals = iscsi["portals"].Items();
  portals.insert(portals.begin(), iscsi["targetPortal"]);
  for (const Field& field : portals) {
    const std::string text = field.Text();
    const std::string portal = field.Within([&] { return NormalizePortal(text); });
    if (std::ranges::count(spec.iscsi.portals, portal) == 0) spec.iscsi.portals.push_back(portal);
  }
  if (iscsi["initiatorName"]) spec.iscsi.initiator = ReadIscsiName(iscsi["initiatorName"]);
  if (const std::string interface = iscsi["iscsiInterface"].TextOr("default"); interface != "default") {
    if (interface.find('/') != interface.npos) throw iscsi["iscsiInterface"].Locate(InvalidArgument("expected a name"));
    spec.iscsi.interface = interface;
  }
  // Berth logs in without a discovery session, so there is none to authenticate.
  iscsi["chapAuthDiscovery"].Skip();
  iscsi["secretRef"].Skip();
  if (iscsi["chapAuthSession"].FlagOr(false)) spec.iscsi.chap = ReadChapSecret(iscsi["secretRef"], space, catalog);
  spec.filesystem = ReadFilesystemType(iscsi["fsType"]);
  spec.is_read_only = iscsi["readOnly"].FlagOr(false);
  return spec;
}

VolumeSpec ReadPersistentVolume(const Document& volume, const Catalog& catalog) {
  const Field field = volume.root["spec"];
  VolumeSpec spec;
  // Only one is read, so a second source is refused below.
  if (const Field local = field["local"]) {
    spec.path = local["path"].ResolvePath(local["path"].Text());
    spec.filesystem = ReadFilesystemType(local["fsType"]);
  } else if (const Field host_path = field["hostPath"]) {
    spec.path = host_path["path"].ResolvePath(host_path["path"].Text());
    spec.source = VolumeSpec::Source::kHostPath;
    spec.host_path_type = ReadHostPathType(host_path["type"]);
  } else if (const Field iscsi = field["iscsi"]) {
    spec = ReadIscsiVolume(iscsi, "default", catalog);
  } else {
    throw field.Locate(Unimplemented("the volume has no source that Berth can attach")
                           .WithAdvice("Give it one of local, hostPath and iscsi."));
  }
  const AccessModes modes = ReadAccessModes(volume);
  spec.name = volume.name;
  spec.is_block = IsBlock(volume);
  spec.is_read_only |= modes == AccessModes{"ReadOnlyMany"};
  spec.is_single_writer = !modes.contains("ReadWriteMany");
  if (spec.source == VolumeSpec::Source::kIscsi && !spec.is_single_writer && !spec.is_block) {
    throw field["accessModes"].Locate(InvalidArgument("ext4 and xfs are destroyed if two machines write to them")
                                          .WithAdvice("Use ReadWriteOnce, or volumeMode: Block."));
  }
  spec.is_single_writer &= volume.root["metadata"]["annotations"]["berth.dev/fencing"].FlagOr(true);
  spec.mount_options = field["mountOptions"].Texts();
  if (spec.is_block && !spec.mount_options.empty()) {
    throw field["mountOptions"].Locate(InvalidArgument("a raw device is not mounted"));
  }
  field["persistentVolumeReclaimPolicy"].OneOf({"Retain"});
  field["capacity"]["storage"].Quantity();
  ClassOf(volume);
  ReservedFor(volume);
  CheckNodeAffinity(field["nodeAffinity"]);
  volume.root.RefuseUnread();
  return spec;
}

std::string ReadHostPathType(const Field& type) {
  return type.OneOf(
      {"", "DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"});
}

ClaimBinder::ClaimBinder(const Catalog& catalog, Path state_folder)
    : catalog_(catalog), state_folder_(std::move(state_folder)) {
  for (const Document* claim : catalog.All("PersistentVolumeClaim")) {
    try {
      claims_by_volume_.emplace(claim->root["spec"]["volumeName"].TextOr(""), claim);
    } catch (const Error&) {
      continue;  // It is reported when that claim is bound.
    }
  }
}

const Document* ClaimBinder::FindVolume(const Document& claim) const {
  if (const Field name = claim.root["spec"]["volumeName"]; !name.TextOr("").empty()) {
    const Document* volume = catalog_.Find("PersistentVolume", "", name.Text());
    if (volume == nullptr) throw name.Locate(NotFound("there is no PersistentVolume {}", name.Text()));
    if (ReservedFor(*volume).empty() && claims_by_volume_.count(volume->name) > 1) {
      throw name.Locate(InvalidArgument("several claims name this volume").WithAdvice("Let the pods share one claim."));
    }
    return volume;
  }

  const auto is_eligible = [&](const Document& some_claim, const Document& volume) {
    return ClassOf(some_claim) == ClassOf(volume) && Mismatch(some_claim, volume).empty();
  };
  std::vector<const Document*> eligible;
  for (const Document* volume : catalog_.All("PersistentVolume")) {
    if (ReservedFor(*volume) == claim.full_name()) return volume;
    if (!claims_by_volume_.contains(volume->name) && is_eligible(claim, *volume)) eligible.push_back(volume);
  }
  if (eligible.empty()) return nullptr;
  const auto [first, last] = claims_by_volume_.equal_range("");
  const auto could_take_it = [&](const auto& entry) { return is_eligible(*entry.second, *eligible.front()); };
  if (eligible.size() == 1 && std::count_if(first, last, could_take_it) == 1) return eligible.front();
  throw claim.root.Locate(InvalidArgument("the claims can be matched with the volumes in more than one way")
                              .WithAdvice(fmt::format("Give the claim a volumeName, such as {}.", eligible[0]->name)));
}

VolumeSpec ClaimBinder::Provision(const Document& claim) const {
  constexpr int64_t kBlockSize = 4096;
  const Field field = claim.root["spec"];
  const std::string storage_class = field["storageClassName"].TextOr("berth");
  if ((storage_class != "berth" && storage_class != "berth-xfs") || field["selector"]) {
    throw field.Locate(
        NotFound("no PersistentVolume has the class {:?} and fits the claim", storage_class)
            .WithAdvice("Add one, or use the class berth or berth-xfs, for which Berth makes a volume."));
  }
  const int64_t size = RequestedSize(claim);
  if (size < kBlockSize) {
    throw field["resources"]["requests"]["storage"].Locate(
        InvalidArgument("a size of at least 4Ki is required").WithAdvice("Write it like 512Mi or 10Gi."));
  }
  const std::string name = claim.space + "_" + claim.name;
  return {.name = name,
          .source = VolumeSpec::Source::kImage,
          .path = ImagePath(state_folder_, name),
          .size = (static_cast<uint64_t>(size) + kBlockSize - 1) / kBlockSize * kBlockSize,
          .is_block = IsBlock(claim),
          .filesystem = storage_class == "berth-xfs" ? "xfs" : "ext4"};
}

BoundClaim ClaimBinder::Bind(const Document& claim) const {
  const AccessModes modes = ReadAccessModes(claim);
  BoundClaim bound = {.attachment = {.is_for_one_pod = modes.contains("ReadWriteOncePod")},
                      .is_read_only = modes == AccessModes{"ReadOnlyMany"}};
  if (const Document* volume = FindVolume(claim)) {
    if (const std::string mismatch = Mismatch(claim, *volume); !mismatch.empty()) {
      throw claim.root.Locate(InvalidArgument("the volume {} cannot serve the claim: {}", volume->name, mismatch));
    }
    bound.attachment.spec = ReadPersistentVolume(*volume, catalog_);
    bound.group = volume->root["metadata"]["annotations"]["pv.beta.kubernetes.io/gid"].Integer(0, INT32_MAX);
  } else {
    bound.attachment.spec = Provision(claim);
  }
  bound.is_read_only |= bound.attachment.spec.is_read_only;
  ClassOf(claim);
  RequestedSize(claim);
  claim.root.RefuseUnread();
  return bound;
}

}  // namespace berth::node
