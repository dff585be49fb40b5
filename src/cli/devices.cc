#include "api/devices.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/agent.h"
#include "cli/commands.h"
#include "device/cpu_limits.h"
#include "device/cpu_model.h"

namespace berth::cli {
namespace {

using Json = nlohmann::ordered_json;

template <typename T>
Json ValueOrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json(nullptr);
}

void PrintJson(const Devices& devices, const CpuLimits& limits) {
  Json list = Json::array();
  for (const std::unique_ptr<Device>& device : devices) {
    const DeviceInfo& info = device->info();
    list.push_back({{"name", info.name()},
                    {"full_name", FullName(*device).ToString()},
                    {"kind", info.kind},
                    {"description", info.description}});
  }
  const Json cpu = {{"model", ReadCpuModel()},
                    {"usable_cores", limits.usable_cores()},
                    {"affinity", limits.affinity},
                    {"cpuset", ValueOrNull(limits.cpuset)},
                    {"quota", ValueOrNull(limits.quota)}};
  Json all = {{"devices", list}, {"cpu", cpu}};
  all.update(Json::parse(AskAgentForDevices(/*as_json=*/true).value_or("{}")));
  fmt::print("{}\n", all.dump(2));
}

void PrintTable(const Devices& devices, const CpuLimits& limits) {
  for (const std::unique_ptr<Device>& device : devices) {
    fmt::print("{:8} {:47} {}\n", device->info().name(), FullName(*device).ToString(), device->info().description);
  }
  fmt::print("\nProcessor     {}\nUsable cores  {} (affinity {}", ReadCpuModel(), limits.usable_cores(),
             limits.affinity);
  if (limits.cpuset) fmt::print(", cpuset {}", *limits.cpuset);
  if (limits.quota) fmt::print(", quota {:g}", *limits.quota);
  fmt::print(")\n");
  const std::string others = AskAgentForDevices(/*as_json=*/false).value_or("");
  if (!others.empty()) fmt::print("\n{}", others);
}

}  // namespace

void ListDevices(bool as_json) {
  const Devices devices = OpenDevices();
  if (as_json) {
    PrintJson(devices, ReadCpuLimits());
  } else {
    PrintTable(devices, ReadCpuLimits());
  }
}

}  // namespace berth::cli
