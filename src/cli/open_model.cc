#include "cli/open_model.h"

#include <cstdio>

namespace berth::cli {
namespace {

std::unique_ptr<DeviceGroup> GroupFor(const ModelOptions& options, const Devices& devices, bool wants_placement) {
  const bool is_alone =
      !options.device.empty() || (devices.size() == 1 && options.devices.empty() && options.replicas == 1);
  if (is_alone && !wants_placement) return nullptr;
  const std::vector<std::string> names = options.device.empty() ? options.devices : std::vector{options.device};
  return std::make_unique<DeviceGroup>(AddressesOf(devices), GroupOptions{names, options.replicas, options.batch});
}

}  // namespace

OpenModel::OpenModel(const ModelOptions& options, bool wants_placement)
    : devices(OpenDevices(
          {.usual_cpu_device_count = std::max(options.replicas, static_cast<int>(options.devices.size()))})),
      group(GroupFor(options, devices, wants_placement)),
      device(group != nullptr ? *group : FindDevice(devices, options.device)),
      session(options.model, device,
              {.signature = options.signature,
               .log_folder = options.log_folder,
               .flush_subnormals = options.flush_subnormals,
               .remaps_devices = !options.device.empty()}),
      signature(session.signature()) {
  for (const Error& warning : session.warnings()) std::fprintf(stderr, "berth: warning: %s\n", warning.what());
}

}  // namespace berth::cli
