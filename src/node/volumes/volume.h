// A volume on this machine: attached, checked and mounted once, and then bound wherever it is wanted.
#pragma once

#include <optional>
#include <string>

#include "node/host/block_device.h"
#include "node/host/ledger.h"
#include "node/host/loop_device.h"
#include "node/volumes/filesystem.h"
#include "node/volumes/ownership.h"
#include "node/volumes/volume_spec.h"

namespace berth::node {

// It keeps nothing in memory. Each method looks at the machine and does what is missing, so it can be repeated, and
// can follow any other that failed or was killed at any point. Stage and Unstage need the volume to themselves.
class Volume {
 public:
  // `folder` is where it keeps its mount and its notes.
  Volume(VolumeSpec spec, Path folder, Holder holder);

  const VolumeSpec& spec() const { return spec_; }

  void Stage(const Progress& progress) const;
  // Throws, with the device still attached, while anything uses it.
  void Unstage() const;

  // Binds the staged folder or device on `target`. Undo it with Unmount.
  void Publish(const Path& target, bool is_read_only, const std::optional<GroupOwnership>& ownership) const;

  // What is wrong with a volume that was staged. Empty if nothing is. It does no I/O on the device.
  std::string Fault() const;
  // The device that is handed out or mounted. A folder has none.
  std::optional<BlockDevice> device() const;

  // An operator's commands, for a volume that is not staged. Call Unstage afterwards.
  void Erase() const;
  void Delete() const;
  void BreakReservation() const;

 private:
  Path mount_point() const { return folder_ / "mount"; }
  Path ready_note() const { return folder_ / "ready"; }
  // Gives a file its device.
  LoopDevice image_loop() const { return LoopDevice(folder_ / "loop"); }
  // Keeps a raw device open, and stands between a read-only volume and its users.
  LoopDevice guard_loop() const { return LoopDevice(folder_ / "guard"); }

  bool IsFolder() const;
  void StageFolder() const;
  BlockDevice Attach() const;
  BlockDevice AttachFile() const;
  void ClaimDevice(const BlockDevice& device) const;
  void MountFilesystem(const BlockDevice& device, const std::string& type) const;

  VolumeSpec spec_;
  Path folder_;
  Holder holder_;
};

// Names a file or folder in the ledger, by whatever path it is reached.
std::string FileClaim(const struct stat& status);

}  // namespace berth::node
