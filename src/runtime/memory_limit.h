#pragma once

#include <cstdint>
#include <memory>

#include "runtime/device.h"

namespace berth {

// The same device, which refuses to hold more than `bytes` at once: its arrays, the constants of its loaded programs
// and the temporaries of those that are running.
std::unique_ptr<Device> LimitMemory(std::unique_ptr<Device> device, int64_t bytes);

}  // namespace berth
