// Loop devices. One gives a file a device; one on a device keeps that open, so its number cannot pass to another disk.
#pragma once

#include <optional>

#include "node/host/block_device.h"

namespace berth::node {

// A loop device that outlives the agent. `note` is a link that names the device from just before it is attached, and
// the device carries a tag made from the note's path. So it can be found again after a kill, without a search, and a
// device that has since become another's is never taken for it.
class LoopDevice {
 public:
  explicit LoopDevice(Path note) : note_(std::move(note)) {}

  std::optional<BlockDevice> Find() const;
  // Returns the device that is already attached, if there is one. A regular file is locked for as long as the kernel
  // has it, so that it cannot get a second device and be mounted twice.
  BlockDevice Attach(const Path& backing, bool is_read_only) const;
  // Throws while the device is mounted or open. Succeeds if there is none.
  void Detach() const;

 private:
  BlockDevice AttachNew(const Path& backing, bool is_read_only) const;

  Path note_;
};

// A read-only view of a device, which the kernel removes when the last user closes it.
struct ReadOnlyView {
  explicit ReadOnlyView(const Path& backing);

  Descriptor device;
};

// Makes a loop device notice that its file has grown.
void RefreshLoopCapacity(const BlockDevice& device);

}  // namespace berth::node
