#include "api/devices.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "backends/cpu/cpu_device.h"
#include "base/error.h"
#include "device/cpu_limits.h"

namespace berth {
namespace {

// Well above any real use, and low enough that a slip of the finger does not exhaust memory.
constexpr int kMaxCpuDevices = 4096;
constexpr int kMaxThreads = 4095;

int RequestedCpuDevices() {
  const char* text = std::getenv("BERTH_CPU_DEVICES");
  if (text == nullptr || *text == '\0') return 1;
  int count = 0;
  if (!absl::SimpleAtoi(text, &count) || count < 1 || count > kMaxCpuDevices) {
    throw InvalidArgument("BERTH_CPU_DEVICES must be a whole number from 1 to {}, got \"{}\"", kMaxCpuDevices, text)
        .WithAdvice("Set it to the number of CPU devices you want, or unset it for one device with all the cores.");
  }
  return count;
}

void CheckCount(std::string_view what, int count, int most) {
  if (count >= 0 && count <= most) return;
  throw InvalidArgument("the number of {} must be from 1 to {}, got {}", what, most, count)
      .WithAdvice("Leave it out for the default.");
}

}  // namespace

Devices OpenDevices(const DeviceOptions& options) {
  CheckCount("threads", options.thread_count, kMaxThreads);
  CheckCount("CPU devices", options.cpu_device_count, kMaxCpuDevices);
  const int all_threads = options.thread_count != 0 ? options.thread_count : ReadCpuLimits().usable_cores();
  const int device_count = options.cpu_device_count != 0 ? options.cpu_device_count : RequestedCpuDevices();
  Devices devices;
  for (const int thread_count : SplitCores(all_threads, device_count)) {
    devices.push_back(cpu::CreateDevice(static_cast<int>(devices.size()), thread_count));
  }
  return devices;
}

Device& FindDevice(const Devices& devices, std::string_view name) {
  const DeviceName wanted = DeviceName::Parse(name);
  std::vector<std::string> available;
  for (const std::unique_ptr<Device>& device : devices) {
    if (wanted.Matches(FullName(*device))) return *device;
    available.push_back(fmt::format("{} ({})", device->info().name(), FullName(*device).ToString()));
  }
  throw NotFound("there is no device named {}", name)
      .WithAdvice(fmt::format("Choose from {}. BERTH_CPU_DEVICES=N splits the cores into N devices.",
                              fmt::join(available, ", ")));
}

DeviceName FullName(const Device& device) { return DeviceName::Local(device.info().kind, device.info().ordinal); }

std::vector<int> SplitCores(int core_count, int device_count) {
  std::vector<int> shares(device_count);
  for (int i = 0; i < device_count; ++i) {
    const int spare = i < core_count % device_count ? 1 : 0;
    shares[i] = std::max(1, core_count / device_count + spare);
  }
  return shares;
}

}  // namespace berth
