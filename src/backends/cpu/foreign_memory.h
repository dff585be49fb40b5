// Kernels load whole vectors, so they read up to kReadableSlack bytes past an array and then ignore them. Berth's own
// blocks are padded for that. Other people's arrays are not.
#pragma once

#include <cstddef>
#include <span>

namespace berth::cpu {

// Whether kernels may read these bytes where they lie, if they are aligned for their type. Nearly all arrays pass; a
// run works on a copy of any other.
bool CanReadInPlace(std::span<const std::byte> bytes);

}  // namespace berth::cpu
