#include "node/volumes/filesystem.h"

#include <blkid/blkid.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "node/host/command.h"
#include "node/host/loop_device.h"
#include "node/host/mounts.h"

namespace berth::node {
namespace {

constexpr uint64_t kChunkSize = 1 << 20;
constexpr seconds kLongWork = std::chrono::hours(1);

Path DraftOf(const Path& image) { return image.string() + ".new"; }

std::string TypeToMake(const std::string& wanted) { return wanted.empty() ? "ext4" : wanted; }

// Blocks and sectors of 4 KiB suit every device. Nothing is discarded, since that would free an image's space.
void MakeFilesystem(const Path& target, const std::string& type, bool is_zeroed) {
  if (type == "xfs") {
    RunCommand({{"mkfs.xfs", "-q", "-f", "-K", "-s", "size=4096", target}, kLongWork});
  } else {
    const std::string extended = is_zeroed ? "nodiscard,assume_storage_prezeroed=1" : "nodiscard";
    RunCommand({{"mkfs.ext4", "-q", "-F", "-b", "4096", "-m", "0", "-E", extended, target}, kLongWork});
  }
}

void RequireRoomFor(const std::string& type, uint64_t size) {
  const uint64_t least_mebibytes = type == "xfs" ? 300 : 1;
  if (size >= least_mebibytes << 20) return;
  throw InvalidArgument("{} needs at least {} MiB, and the volume has {} bytes", type, least_mebibytes, size)
      .WithAdvice("Make the volume larger.");
}

// Leaves `image` complete or absent.
void MakeImage(const Path& image, uint64_t size, const std::string& type, bool reserves) try {
  if (!type.empty()) RequireRoomFor(type, size);
  const Path draft = DraftOf(image);
  MakeFolders(image.parent_path());
  RemoveFile(draft);
  Check(ftruncate(Open(draft, O_WRONLY | O_CREAT | O_EXCL).get(), static_cast<off_t>(size)), "size", draft);
  if (!type.empty()) MakeFilesystem(draft, type, /*is_zeroed=*/true);
  if (reserves) ReserveSpace(draft, size);
  RenameDurably(draft, image);
} catch (...) {
  unlink(DraftOf(image).c_str());
  throw;
}

void ReadAt(const Descriptor& file, uint64_t offset, std::string& bytes, const Path& name) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pread(file.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count <= 0) {
      const Error cause = SystemError(count < 0 ? errno : EIO, fmt::format("cannot read byte {}", offset + done));
      throw DataLoss("{} is unreadable: {}", name.string(), cause.summary());
    }
    done += count;
  }
}

// The offset of the first byte of the device that is neither zero nor, if there is an `image`, the same as that has.
std::optional<uint64_t> FindData(const BlockDevice& device, const Descriptor& image, const Progress& progress) {
  const Path node = device.node();
  const Descriptor file = Open(node, O_RDONLY);
  // What is cached may be older than what another machine has written, and would crowd out what pods are using.
  posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  const uint64_t size = Check(lseek(file.get(), 0, SEEK_END), "measure", node);
  std::string found;
  std::string expected;
  for (uint64_t offset = 0; offset < size; offset += kChunkSize) {
    progress(fmt::format("checking that {} is blank: {}%", node.string(), 100 * offset / size));
    found.resize(std::min(kChunkSize, size - offset));
    ReadAt(file, offset, found, node);
    posix_fadvise(file.get(), static_cast<off_t>(offset), kChunkSize, POSIX_FADV_DONTNEED);
    expected.assign(found.size(), '\0');
    if (found == expected) continue;
    if (image) ReadAt(image, offset, expected, "the record of a format");
    for (size_t i = 0; i < found.size(); ++i) {
      if (found[i] != 0 && found[i] != expected[i]) return offset + i;
    }
  }
  return std::nullopt;
}

void CopyRange(const Descriptor& image, const Descriptor& device, off_t start, off_t end, const Path& node) {
  std::string bytes;
  Check(lseek(device.get(), start, SEEK_SET), "seek in", node);
  for (off_t offset = start; offset < end; offset += kChunkSize) {
    bytes.resize(std::min<off_t>(kChunkSize, end - offset));
    ReadAt(image, offset, bytes, "the record of a format");
    WriteAll(device.get(), bytes, node);
  }
}

// The superblock goes last, so that half a filesystem is never taken for a whole one.
void CopyImage(const Descriptor& image, const BlockDevice& device) {
  constexpr off_t kHeadSize = 4096;
  const Path node = device.node();
  const Descriptor target = Open(node, O_WRONLY | O_EXCL);
  off_t start = kHeadSize;
  while ((start = lseek(image.get(), start, SEEK_DATA)) >= 0) {
    const off_t end = Check(lseek(image.get(), start, SEEK_HOLE), "seek in", "the record of a format");
    CopyRange(image, target, start, end, node);
    start = end;
  }
  if (errno != ENXIO) ThrowErrno("seek in", "the record of a format");
  Check(fsync(target.get()), "write", node);
  CopyRange(image, target, 0, kHeadSize, node);
  Check(fsync(target.get()), "write", node);
}

using Probe = std::unique_ptr<blkid_struct_probe, void (*)(blkid_probe)>;

Probe StartProbe(const Descriptor& file, const Path& node) {
  Probe probe(blkid_new_probe(), blkid_free_probe);
  if (probe == nullptr || blkid_probe_set_device(probe.get(), file.get(), 0, 0) != 0) ThrowErrno("probe", node);
  blkid_probe_enable_partitions(probe.get(), 1);
  return probe;
}

// A signature that mkfs does not overwrite would make the device look like two things at once.
void WipeSignatures(const Path& node) {
  const Descriptor file = Open(node, O_RDWR | O_EXCL);
  const Probe probe = StartProbe(file, node);
  blkid_probe_set_superblocks_flags(probe.get(), BLKID_SUBLKS_MAGIC | BLKID_SUBLKS_BADCSUM);
  blkid_probe_set_partitions_flags(probe.get(), BLKID_PARTS_MAGIC);
  while (blkid_do_probe(probe.get()) == 0) Check(blkid_do_wipe(probe.get(), /*dryrun=*/0), "erase", node);
}

// "ext4", "a gpt partition table", or empty if libblkid recognises nothing. That does not mean blank.
std::string ProbeContents(const Path& node) {
  const Descriptor file = Open(node, O_RDONLY);
  const Probe probe = StartProbe(file, node);
  constexpr int kAmbivalent = -2;
  const int outcome = blkid_do_safeprobe(probe.get());
  if (outcome == kAmbivalent) return "the signatures of several filesystems";
  if (outcome < 0) throw DataLoss("{} is unreadable: probing it failed", node.string());
  const char* value = nullptr;
  if (blkid_probe_lookup_value(probe.get(), "TYPE", &value, nullptr) == 0) return value;
  if (blkid_probe_lookup_value(probe.get(), "PTTYPE", &value, nullptr) != 0) return "";
  return fmt::format("a {} partition table", value);
}

void FormatIfBlank(const BlockDevice& device, const VolumeSpec& spec, const Path& intent, const Progress& progress) {
  Descriptor image = OpenIfPresent(intent, O_RDONLY);
  if (image && Stat(intent).value().st_size != device.size()) image = {};
  if (const std::optional<uint64_t> offset = FindData(device, image, progress)) {
    throw DataLoss("{} has no filesystem that can be recognised, and it is not blank: byte {} is not zero",
                   device.node().string(), *offset);
  }
  if (spec.is_read_only) throw DataLoss("{} is blank, and the volume is read-only", device.node().string());
  progress("formatting " + device.node().string());
  if (!image) {
    MakeImage(intent, device.size(), TypeToMake(spec.filesystem), /*reserves=*/false);
    image = Open(intent, O_RDONLY);
  }
  CopyImage(image, device);
}

// Even a mount that fails writes to the device, and so does a repair. These checks see it through a view that cannot.
void CheckSoundness(const BlockDevice& device, const std::string& type) try {
  const ReadOnlyView view(device.node());
  const Path node = BlockDevice::At(view.device.path()).value().node();
  if (type == "xfs") return TestMount(node, type, {"ro", "norecovery", "nouuid"});
  // It reads only the superblock and the group descriptors, unless the kernel has noted an error there.
  const Command check = {{"e2fsck", "-n", node}, kLongWork};
  const CommandResult result = TryCommand(check);
  constexpr int kFoundErrors = 4;
  constexpr int kCannotOpen = 8;
  if (result.status >= kFoundErrors && result.status <= kFoundErrors + kCannotOpen) {
    throw DataLoss("e2fsck finds errors");
  }
  if (result.status != 0) throw CommandError(check, result);
  TestMount(node, type, {"ro", "noload"});
} catch (const Error& error) {
  if (error.code() != ErrorCode::kDataLoss) throw;
  throw error.WithContext(fmt::format("the {} filesystem on {} is damaged", type, device.node().string()));
}

}  // namespace

void CreateImage(const VolumeSpec& spec) {
  if (Stat(spec.path)) return;
  MakeImage(spec.path, spec.size, spec.is_block ? "" : TypeToMake(spec.filesystem), /*reserves=*/true);
}

void DeleteImage(const Path& image) {
  RemoveFile(DraftOf(image));
  RemoveFile(image);
}

void ReserveSpace(const Path& image, uint64_t size) {
  const Descriptor file = Open(image, O_WRONLY);
  const uint64_t held = Stat(file.path()).value().st_blocks * uint64_t{512};
  struct statvfs space = {};
  Check(fstatvfs(file.get(), &space), "measure", image);
  // Asked first, because a failing fallocate fills the disk on its way.
  const uint64_t available = space.f_bavail * space.f_frsize;
  if (size <= held + available) {
    if (fallocate(file.get(), 0, 0, static_cast<off_t>(size)) == 0) return;
    if (errno != ENOSPC) ThrowErrno("reserve the space of", image);
  }
  throw ResourceExhausted("the volume needs {} MiB, and {} has {} MiB free", size >> 20, image.parent_path().string(),
                          available >> 20)
      .WithAdvice("Ask for less, free some space, or put --state-dir on a larger disk.");
}

std::string PrepareFilesystem(const BlockDevice& device, const VolumeSpec& spec, const Path& intent,
                              const Progress& progress) try {
  const Path node = device.node();
  std::string type = ProbeContents(node);
  const bool is_unknown = type.empty();
  if (is_unknown) {
    FormatIfBlank(device, spec, intent, progress);
    type = ProbeContents(node);
  }
  DeleteImage(intent);
  if (type == "ext2" || type == "ext3") type = "ext4";  // Its driver mounts those too.
  if (spec.filesystem.empty() ? type != "ext4" && type != "xfs" : type != spec.filesystem) {
    throw DataLoss("{} holds {}, and the volume needs {}", node.string(), type,
                   spec.filesystem.empty() ? "ext4 or xfs" : spec.filesystem);
  }
  if (!is_unknown) CheckSoundness(device, type);
  return type;
} catch (const Error& error) {
  if (error.code() != ErrorCode::kDataLoss) throw;
  throw error.WithAdvice(
      fmt::format("Nothing was written to it. If it holds data, check the volume's path and fsType, or repair it with "
                  "e2fsck or xfs_repair. To erase it, run `berth volume format MANIFEST {}`.",
                  spec.name));
}

void EraseAndFormat(const BlockDevice& device, const std::string& type) {
  RequireRoomFor(type, device.size());
  WipeSignatures(device.node());
  MakeFilesystem(device.node(), TypeToMake(type), /*is_zeroed=*/false);
}

}  // namespace berth::node
