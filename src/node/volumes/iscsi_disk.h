// One LUN of an iSCSI target as one block device, over as many paths as there are portals.
#pragma once

#include "node/host/block_device.h"
#include "node/host/ledger.h"
#include "node/volumes/filesystem.h"
#include "node/volumes/volume_spec.h"

namespace berth::node {

// Devices that are left from an earlier use are removed first, since the LUN may be another disk by now. So the
// caller must not be using them.
BlockDevice AttachIscsiDisk(const VolumeSpec& spec, const Holder& holder);

// Removes the map and the paths, gives up the reservation, and logs out unless another LUN needs the sessions. It
// finishes even if the target cannot be reached, and does nothing to a LUN that is another holder's.
void DetachIscsiDisk(const VolumeSpec& spec, const Holder& holder);

bool IsFenced(const VolumeSpec& spec);
bool HasPathDown(const VolumeSpec& spec);
// Some targets, such as tgt, forget a path's registration when it reconnects, and would then refuse its writes. This
// registers each path as it returns, and ends when all have.
void KeepPathsRegistered(const VolumeSpec& spec, const Progress& progress);

// Ends another machine's reservation. Call DetachIscsiDisk afterwards.
void ReleaseIscsiDisk(const VolumeSpec& spec, const Holder& holder);

}  // namespace berth::node
