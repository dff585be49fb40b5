#include "node/volumes/volume.h"

#include <absl/strings/str_join.h>

#include "node/host/mounts.h"
#include "node/volumes/host_path.h"
#include "node/volumes/iscsi_disk.h"

namespace berth::node {
namespace {

using Source = VolumeSpec::Source;

// Says that a device has been attached and checked, and may be in a pod's hands.
struct ReadyNote {
  BlockDevice device;
  std::string filesystem;
};

// Nothing if the device has gone or has become another since.
std::optional<ReadyNote> ReadReadyNote(const Path& path) {
  const std::optional<std::string> text = ReadText(path);
  // It is not worth a sync, so after a power failure it can be empty. It is out of date then anyway.
  if (!text || text->empty()) return std::nullopt;
  const Json note = ReadState(path).value_or(Json::object());
  const BlockDevice device(note.value("device", dev_t{0}));
  if (device.incarnation() != note.value("incarnation", "")) return std::nullopt;
  return ReadyNote{device, note.value("filesystem", "")};
}

void WriteReadyNote(const Path& path, const ReadyNote& note) {
  WriteState(
      path,
      {{"device", note.device.number()}, {"incarnation", note.device.incarnation()}, {"filesystem", note.filesystem}},
      Durability::kThisBoot);
}

// By name, since the file may not exist yet.
std::string ImageClaim(const VolumeSpec& spec) { return "image " + spec.path.string(); }

Error NotThereYet(const Path& path) {
  return NotFound("{} does not exist", path.string()).WithAdvice("Connect the device, or correct the volume's path.");
}

}  // namespace

std::string FileClaim(const struct stat& status) {
  return fmt::format("file {} {}", NumberText(status.st_dev), status.st_ino);
}

Volume::Volume(VolumeSpec spec, Path folder, Holder holder)
    : spec_(std::move(spec)), folder_(std::move(folder)), holder_(std::move(holder)) {}

bool Volume::IsFolder() const {
  if (spec_.source == Source::kHostPath) return true;
  const std::optional<struct stat> status = spec_.source == Source::kLocal ? Stat(spec_.path) : std::nullopt;
  return status && S_ISDIR(status->st_mode);
}

void Volume::Stage(const Progress& progress) const {
  MakeFolders(folder_);
  if (IsFolder()) return StageFolder();
  std::optional<ReadyNote> ready = ReadReadyNote(ready_note());
  if (!ready) {
    if (IsMountPoint(mount_point()) || (guard_loop().Find() && Stat(ready_note()))) {
      throw FailedPrecondition("its device has gone while it was in use")
          .WithAdvice("End the pods that use it. It is attached afresh when they start again.");
    }
    guard_loop().Detach();
    BlockDevice device = Attach();
    const Path intent = ImagePath(holder_.state_folder, spec_.name).replace_extension(".format");
    const std::string type = spec_.is_block ? "" : PrepareFilesystem(device, spec_, intent, progress);
    const bool is_own_loop = image_loop().Find().has_value();
    if (!is_own_loop && (spec_.is_block || spec_.is_read_only)) {
      const BlockDevice guard = guard_loop().Attach(device.node(), /*is_read_only=*/true);
      if (spec_.is_read_only) device = guard;
    }
    ready = {device, type};
    WriteReadyNote(ready_note(), *ready);
  }
  if (!spec_.is_block && !IsMountPoint(mount_point())) MountFilesystem(ready->device, ready->filesystem);
  if (spec_.is_temporary && !spec_.is_block && Stat(mount_point() / "lost+found")) {
    // Scratch space starts empty and open to every user of its pod.
    Check(chmod(mount_point().c_str(), 0777), "set the mode of", mount_point());
    RemoveFolderIfEmpty(mount_point() / "lost+found");
  }
}

void Volume::StageFolder() const {
  if (spec_.is_block || !spec_.mount_options.empty()) {
    throw InvalidArgument("{} is a folder, so it cannot be a raw device or have mount options", spec_.path.string())
        .WithAdvice("Name a device or a file, or leave out volumeMode and mountOptions.");
  }
  if (spec_.source == Source::kHostPath) PrepareHostPath(spec_.path, spec_.host_path_type);
  if (spec_.is_single_writer && !spec_.is_read_only) {
    const std::string claim = FileClaim(Stat(spec_.path).value());
    Ledger().Claim(claim, holder_, spec_.path);
  }
  if (!IsMountPoint(mount_point())) Bind(spec_.path, mount_point(), spec_.is_read_only);
}

BlockDevice Volume::Attach() const {
  if (spec_.source == Source::kIscsi) {
    const BlockDevice device = AttachIscsiDisk(spec_, holder_);
    ClaimDevice(device);
    return device;
  }
  if (spec_.source == Source::kImage) {
    Ledger().Claim(ImageClaim(spec_), holder_, spec_.path);
    CreateImage(spec_);
  }
  const std::optional<struct stat> status = Stat(spec_.path);
  if (!status) throw NotThereYet(spec_.path);
  if (S_ISREG(status->st_mode)) return AttachFile();
  if (!S_ISBLK(status->st_mode)) {
    throw InvalidArgument("{} is not a block device, a folder or a file", spec_.path.string());
  }
  const BlockDevice device(status->st_rdev);
  if (device.size() == 0) throw NotThereYet(spec_.path);
  ClaimDevice(device);
  return device;
}

BlockDevice Volume::AttachFile() const {
  const struct stat status = Stat(spec_.path).value();
  Ledger().Claim(FileClaim(status), holder_, spec_.path);
  if (spec_.source == Source::kImage && status.st_size < spec_.size) {
    throw FailedPrecondition("it was made with {} MiB, and {} MiB are asked for", status.st_size >> 20,
                             spec_.size >> 20)
        .WithAdvice("Ask for the size that it has, or copy its data to a new claim.");
  }
  if (status.st_size == 0) throw InvalidArgument("{} is empty", spec_.path.string()).WithAdvice("Give it a size.");
  if (!spec_.is_read_only) ReserveSpace(spec_.path, status.st_size);
  const BlockDevice device = image_loop().Attach(spec_.path, spec_.is_read_only);
  ClaimDevice(device);
  return device;
}

void Volume::ClaimDevice(const BlockDevice& device) const {
  const std::string node = device.node();
  for (const BlockDevice& part : {device, device.disk()}) {
    if (!IsDisabled(part.lasting_id())) continue;
    throw ResourceExhausted("{} is disabled", part.node().string())
        .WithAdvice(fmt::format("Run `berth device enable {}`.", part.name()));
  }
  {
    Ledger ledger;
    for (const BlockDevice& other : device.overlapping()) ledger.RequireFree(other.claim(), holder_, other.node());
    ledger.Claim(device.claim(), holder_, node);
  }
  device.RequireUnused();
}

void Volume::MountFilesystem(const BlockDevice& device, const std::string& type) const {
  Strings options = spec_.mount_options;
  // A copy of a volume has its original's UUID, which XFS would take for the same disk by a second path.
  if (type == "xfs" && image_loop().Find()) options.emplace_back("nouuid");
  if (spec_.is_read_only) options.emplace_back("ro");
  if (!spec_.selinux_context.empty()) options.push_back(fmt::format("context=\"{}\"", spec_.selinux_context));
  MakeFolders(mount_point());
  Mount(device.node(), mount_point(), type, absl::StrJoin(options, ","));
}

void Volume::Unstage() const {
  Unmount(mount_point());
  const std::optional<ReadyNote> ready = ReadReadyNote(ready_note());
  // An iSCSI disk has its own check, since multipathd may have put a map on it since.
  if (ready && spec_.source != Source::kIscsi) ready->device.RequireUnused();
  // The last close of a raw device writes what is cached, but the guard keeps it open and reports no failure.
  if (ready && spec_.is_block && ready->device.fault().empty()) fsync(TryOpen(ready->device.node(), O_RDONLY).get());
  RemoveFile(ready_note());
  guard_loop().Detach();
  image_loop().Detach();
  if (spec_.source == Source::kIscsi) DetachIscsiDisk(spec_, holder_);
  if (spec_.is_temporary) DeleteImage(spec_.path);
  RemoveTree(folder_);
  Ledger().ReleaseAll(holder_);
}

void Volume::Publish(const Path& target, bool is_read_only, const std::optional<GroupOwnership>& ownership) const {
  if (IsMountPoint(target)) return;
  // Binding an empty mount point would send a pod's writes to the wrong disk.
  if (const std::string fault = Fault(); !fault.empty()) throw NotFound("volume {}: {}", spec_.name, fault);
  is_read_only |= spec_.is_read_only;
  if (spec_.is_block) return Bind(device().value().node(), target, is_read_only);
  // The host's own files keep their owners, as under Kubernetes.
  if (ownership && !is_read_only && spec_.source != Source::kHostPath) ApplyOwnership(mount_point(), *ownership);
  Bind(mount_point(), target, is_read_only);
}

std::string Volume::Fault() const try {
  if (!spec_.is_block && !IsMountPoint(mount_point())) return "it is not mounted";
  if (!spec_.is_block && !Stat(ready_note())) return "";
  return device() ? "" : "its device has gone";
} catch (const Error& error) {
  return error.summary();
}

std::optional<BlockDevice> Volume::device() const {
  const std::optional<ReadyNote> ready = ReadReadyNote(ready_note());
  return ready ? std::optional(ready->device) : std::nullopt;
}

void Volume::Erase() const {
  if (IsFolder() || spec_.is_block || spec_.is_read_only) {
    throw InvalidArgument("volume {} is a folder, a raw device or read-only, so it is never formatted", spec_.name);
  }
  MakeFolders(folder_);
  EraseAndFormat(Attach(), spec_.filesystem);
}

void Volume::Delete() const {
  BERTH_CHECK(spec_.source == Source::kImage);
  const std::optional<struct stat> status = Stat(spec_.path);
  Ledger().Claim(ImageClaim(spec_), holder_, spec_.path);
  if (status) Ledger().Claim(FileClaim(*status), holder_, spec_.path);
  DeleteImage(spec_.path);
}

void Volume::BreakReservation() const {
  if (spec_.source != Source::kIscsi) {
    throw InvalidArgument("volume {} is not on iSCSI, so no other machine can hold it", spec_.name)
        .WithAdvice("To release what a killed agent on this machine holds, run `berth down`.");
  }
  ReleaseIscsiDisk(spec_, holder_);
}

}  // namespace berth::node
