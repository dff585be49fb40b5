// SCSI persistent reservations, which keep a second machine from writing to a disk that this one has mounted.
//
// The type is "write exclusive, registrants only", and a machine registers each of its paths under one key.
#pragma once

#include <cstdint>
#include <span>

#include "node/host/block_device.h"

namespace berth::node {

// Throws if a machine with another key has the disk, or if the target has no reservations.
void Reserve(std::span<const BlockDevice> paths, uint64_t key, const std::string& volume_name);
// Registers a path again, unless the reservation has passed to another machine.
void Reregister(const BlockDevice& path, uint64_t key);
// Gives up the reservation if it is held under `key`.
void Unreserve(const BlockDevice& path, uint64_t key);
// Removes the reservation and all registrations, whoever has them.
void ClearReservation(const BlockDevice& path, uint64_t key);

}  // namespace berth::node
