#include "node/host/block_device.h"

#include <absl/strings/numbers.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cstdio>

#include "node/host/files.h"
#include "node/host/waiting.h"

namespace berth::node {
namespace {

std::optional<BlockDevice> DeviceIn(const Path& sysfs_folder) {
  unsigned major_number = 0;
  unsigned minor_number = 0;
  const std::string text = ReadText(sysfs_folder / "dev").value_or("");
  if (std::sscanf(text.c_str(), "%u:%u", &major_number, &minor_number) != 2) return std::nullopt;
  return BlockDevice(makedev(major_number, minor_number));
}

}  // namespace

std::string NumberText(dev_t number) { return fmt::format("{}:{}", major(number), minor(number)); }

std::optional<BlockDevice> BlockDevice::At(const Path& path) {
  const std::optional<struct stat> status = Stat(path);
  if (!status || !S_ISBLK(status->st_mode)) return std::nullopt;
  return BlockDevice(status->st_rdev);
}

std::optional<BlockDevice> BlockDevice::Named(const std::string& name) { return DeviceIn("/sys/class/block/" + name); }

std::string BlockDevice::name() const { return ReadLink(sysfs()).value_or(NumberText(number_)).filename(); }

Path BlockDevice::node() const {
  std::string relative = name();
  std::ranges::replace(relative, '!', '/');  // As in cciss!c0d0.
  return "/dev/" + relative;
}

uint64_t BlockDevice::size() const {
  constexpr uint64_t kSectorSize = 512;
  uint64_t sectors = 0;
  return absl::SimpleAtoi(ReadAttribute(sysfs() / "size"), &sectors) ? sectors * kSectorSize : 0;
}

BlockDevice BlockDevice::disk() const {
  return Stat(sysfs() / "partition") ? DeviceIn(sysfs() / "..").value_or(*this) : *this;
}

std::vector<BlockDevice> BlockDevice::overlapping() const {
  if (const BlockDevice whole = disk(); whole != *this) return {whole};
  std::vector<BlockDevice> partitions;
  const std::string prefix = name();
  for (const std::string& entry : ListFolder(sysfs())) {
    if (!entry.starts_with(prefix)) continue;
    if (const std::optional<BlockDevice> partition = DeviceIn(sysfs() / entry)) partitions.push_back(*partition);
  }
  return partitions;
}

std::string BlockDevice::world_wide_id() const {
  for (const char* attribute : {"device/wwid", "wwid", "dm/uuid", "serial"}) {
    if (std::string id = ReadAttribute(sysfs() / attribute); !id.empty()) return id;
  }
  return "";
}

std::string BlockDevice::lasting_id() const {
  const std::string id = disk().world_wide_id();
  return id.empty() ? name() : id + " " + ReadAttribute(sysfs() / "partition");
}

std::string BlockDevice::incarnation() const {
  return fmt::format("{} {} {}", NumberText(number_), ReadText(disk().sysfs() / "diskseq").value_or(""), BootId());
}

std::string BlockDevice::fault() const {
  if (size() == 0) return "gone or empty";
  const std::string state = ReadAttribute(disk().sysfs() / "device/state");
  // SCSI says "running" and NVMe "live". Other drivers have no state.
  return state == "running" || state == "live" ? "" : state;
}

bool BlockDevice::IsInUse() const {
  const Path path = node();
  if (TryOpen(path, O_RDONLY | O_EXCL | O_NONBLOCK)) return false;
  if (errno == EBUSY) return true;
  if (errno == ENOENT || errno == ENXIO || errno == ENODEV) return false;
  ThrowErrno("open", path);
}

void BlockDevice::RequireUnused() const {
  if (WaitUntil(seconds(1), [&] { return !IsInUse(); })) return;
  throw FailedPrecondition("{} is in use: it is mounted, or is swap or a part of another device", node().string())
      .WithAdvice(fmt::format("`lsblk {}` shows what uses it. End that use first.", node().string()));
}

}  // namespace berth::node
