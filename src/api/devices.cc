#include "api/devices.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "backends/cpu/cpu_device.h"
#include "base/error.h"
#include "device/cpu_limits.h"
#include "device/topology.h"
#include "runtime/memory_limit.h"

namespace berth {
namespace {

// Well above any real use, and low enough that a slip of the finger does not exhaust memory.
constexpr int kMaxCpuDevices = 4096;
constexpr int kMaxThreads = 4095;

int RequestedCpuDevices(int otherwise) {
  const char* text = std::getenv("BERTH_CPU_DEVICES");
  if (text == nullptr || *text == '\0') return otherwise;
  int count = 0;
  if (!absl::SimpleAtoi(text, &count) || count < 1 || count > kMaxCpuDevices) {
    throw InvalidArgument("BERTH_CPU_DEVICES must be a whole number from 1 to {}, got \"{}\"", kMaxCpuDevices, text)
        .WithAdvice("Set it to the number of CPU devices you want, or unset it for one device with all the cores.");
  }
  return count;
}

// A number of bytes, or of KiB, MiB, GiB or TiB if K, M, G or T follows it.
std::optional<int64_t> RequestedCpuMemory() {
  const char* text = std::getenv("BERTH_CPU_MEMORY");
  if (text == nullptr || *text == '\0') return std::nullopt;
  std::string digits = text;
  const size_t unit = std::string_view("KMGT").find(digits.back());
  const size_t shift = unit == std::string_view::npos ? 0 : 10 * (unit + 1);
  if (shift != 0) digits.pop_back();
  int64_t amount = 0;
  if (!absl::SimpleAtoi(digits, &amount) || amount < 1 || amount > INT64_MAX >> shift) {
    throw InvalidArgument("BERTH_CPU_MEMORY must be a size such as 1000000, 512M or 2G, got \"{}\"", text)
        .WithAdvice("Set it to the memory that each CPU device may hold, or unset it for no limit.");
  }
  return amount << shift;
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
  const int count =
      options.cpu_device_count != 0 ? options.cpu_device_count : RequestedCpuDevices(options.usual_cpu_device_count);
  const CpuLimits limits = ReadCpuLimits();
  const int all_threads = options.thread_count != 0 ? options.thread_count : limits.usable_cores();
  const std::vector<int> even_shares = SplitCores(all_threads, count);
  // Finding the topology takes milliseconds, which one device can do without.
  std::vector<CoreSet> sets = count == 1 ? std::vector<CoreSet>(1) : SplitCpus(count);
  // Where there is a thread for each CPU, the boundaries between the sets decide the shares.
  const bool follows_sets = count > 1 && all_threads == limits.affinity;
  const std::optional<int64_t> memory = RequestedCpuMemory();

  Devices devices;
  for (int i = 0; i < count; ++i) {
    const int threads = follows_sets ? static_cast<int>(sets[i].cpus.size()) : even_shares[i];
    std::unique_ptr<Device> device = cpu::CreateDevice(i, threads, std::move(sets[i].neighbourhood));
    devices.push_back(memory ? LimitMemory(std::move(device), *memory) : std::move(device));
  }
  return devices;
}

std::vector<Device*> AddressesOf(const Devices& devices) {
  std::vector<Device*> addresses;
  for (const std::unique_ptr<Device>& device : devices) addresses.push_back(device.get());
  return addresses;
}

Device& FindDevice(const Devices& devices, std::string_view name) { return FindDevice(AddressesOf(devices), name); }

Device& FindDevice(const std::vector<Device*>& devices, std::string_view name) {
  const DeviceName wanted = DeviceName::Parse(name);
  std::vector<std::string> available;
  for (Device* device : devices) {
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
