#pragma once

#include <memory>
#include <vector>

#include "runtime/device.h"

namespace berth::cpu {

// A device that computes on `thread_count` threads, the caller's among them. The others keep to `cpus`, if any
// are given.
std::unique_ptr<Device> CreateDevice(int ordinal, int thread_count, std::vector<int> cpus = {});

}  // namespace berth::cpu
