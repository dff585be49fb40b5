// Making and checking filesystems. This is the only code that writes to a volume's device.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "node/host/block_device.h"
#include "node/volumes/volume_spec.h"

namespace berth::node {

// Says what long work is doing. It throws if the work is no longer wanted.
using Progress = std::function<void(const std::string&)>;

// Makes the image of a kImage volume unless it exists, with all its space reserved. It is made and formatted under
// another name, so one that has its own name is complete, and one that has not was never handed out.
void CreateImage(const VolumeSpec& spec);
// Also removes a half-made one.
void DeleteImage(const Path& image);
// Gives an image back the space that discards have taken from it.
void ReserveSpace(const Path& image, uint64_t size);

// Returns the type of a sound filesystem on `device`, or throws and leaves every byte as it was. The exception is a
// device on which every byte is zero, which is formatted.
//
// That filesystem is first made in the sparse file `intent` and then copied. A copy that was cut short is resumed
// only if the device holds nothing but parts of that file, so no record is ever trusted over the device itself.
std::string PrepareFilesystem(const BlockDevice& device, const VolumeSpec& spec, const Path& intent,
                              const Progress& progress);

// Formats whatever the device holds. For an operator's explicit command.
void EraseAndFormat(const BlockDevice& device, const std::string& type);

}  // namespace berth::node
