// The machine's devices, as every edge of Berth sees them.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "device/device_name.h"
#include "runtime/device.h"

namespace berth {

using Devices = std::vector<std::unique_ptr<Device>>;

// Zero selects the default.
struct DeviceOptions {
  int thread_count = 0;      // In all. By default, one for each core that this process may use.
  int cpu_device_count = 0;  // By default, what BERTH_CPU_DEVICES says, or else `usual_cpu_device_count`.
  int usual_cpu_device_count = 1;
};

// The CPU devices, which share out the threads. BERTH_CPU_MEMORY limits the memory of each.
Devices OpenDevices(const DeviceOptions& options = {});

// The first device that `name` matches. Throws an error that lists the devices if there is none.
Device& FindDevice(const Devices& devices, std::string_view name);
Device& FindDevice(const std::vector<Device*>& devices, std::string_view name);
std::vector<Device*> AddressesOf(const Devices& devices);

DeviceName FullName(const Device& device);

// How many threads each device gets: shares that differ by one at most, and one each where cores are too few.
std::vector<int> SplitCores(int core_count, int device_count);

}  // namespace berth
