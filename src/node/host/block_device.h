// Block devices, as the kernel describes them in /sys.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "node/host/descriptor.h"

namespace berth::node {

// "8:16".
std::string NumberText(dev_t number);

class BlockDevice {
 public:
  explicit BlockDevice(dev_t number) : number_(number) {}
  // Nothing if `path` is absent or is not a block device.
  static std::optional<BlockDevice> At(const Path& path);
  // By the kernel's name: "sdb".
  static std::optional<BlockDevice> Named(const std::string& name);

  dev_t number() const { return number_; }
  Path sysfs() const { return "/sys/dev/block/" + NumberText(number_); }
  std::string name() const;
  Path node() const;
  // Zero once it is gone.
  uint64_t size() const;
  // The disk that a partition is on, and otherwise this device.
  BlockDevice disk() const;
  // The devices that share sectors with this one: a partition's disk, or a disk's partitions.
  std::vector<BlockDevice> overlapping() const;
  // What the hardware calls itself. Empty if it does not say.
  std::string world_wide_id() const;
  // Names it across boots, as well as the hardware allows.
  std::string lasting_id() const;
  // Names it in the ledger. A claim does not pass to the next device that has this number.
  std::string claim() const { return "block " + incarnation(); }
  // Differs for every medium that has had this number, in this boot or another.
  std::string incarnation() const;
  // Empty while it works.
  std::string fault() const;

  // Whether it is mounted in any namespace, or is swap or a part of another device.
  bool IsInUse() const;
  // Allows a moment for an unmount that is under way.
  void RequireUnused() const;

  bool operator==(const BlockDevice&) const = default;

 private:
  dev_t number_;
};

}  // namespace berth::node
