#include "node/allocation/inventory.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <glob.h>
#include <libudev.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <memory>
#include <set>

#include "node/allocation/cdi.h"

namespace berth::node {
namespace {

Strings Glob(const std::string& pattern) {
  glob_t found = {};
  const absl::Cleanup release = [&] { globfree(&found); };
  if (glob(pattern.c_str(), 0, nullptr, &found) != 0) return {};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

std::vector<DeviceRule> UsualRules() {
  const std::string render_nodes = "/dev/dri/renderD*";
  std::map<std::string, Strings> by_vendor;
  for (const Path node : Glob(render_nodes)) {
    by_vendor[ReadAttribute("/sys/class/drm" / node.filename() / "device/vendor")].push_back(node);
  }
  return {{"nvidia.com/gpu", {"/dev/nvidia[0-9]*"}, {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools"}},
          {"amd.com/gpu", by_vendor["0x1002"], {"/dev/kfd"}},
          {"gpu.intel.com/i915", by_vendor["0x8086"], {}},
          {"berth.dev/accelerator", {"/dev/accel/accel*"}, {}}};
}

void AddMatches(const DeviceRule& rule, std::vector<NamedDevice>& devices) {
  ContainerEdits shared;
  for (const std::string& pattern : rule.shared) {
    for (const std::string& path : Glob(pattern)) shared.nodes.push_back({path, path});
  }
  for (const std::string& pattern : rule.paths) {
    for (const Path path : Glob(pattern)) {
      // Elsewhere in a container a node would be on a mount that does not allow devices.
      const Path inside = path.string().starts_with("/dev/") ? path : "/dev" / path.filename();
      devices.push_back(
          {.resource = rule.name, .id = path.filename(), .own = {.nodes = {{inside, path}}}, .shared = shared});
    }
  }
}

// NVIDIA's nodes are not in /sys, but its driver lists each GPU's minor number under the GPU's PCI address.
Path HardwareFolder(const struct stat& node) {
  constexpr unsigned kNvidiaMajor = 195;
  const std::string number = NumberText(node.st_rdev);
  if (S_ISCHR(node.st_mode) && major(node.st_rdev) == kNvidiaMajor) {
    for (const Path information : Glob("/proc/driver/nvidia/gpus/*/information")) {
      const std::string text = ReadAttribute(information);
      const std::string_view label = "Device Minor:";
      const size_t start = text.find(label);
      if (start == text.npos || std::atoi(&text[start + label.size()]) != minor(node.st_rdev)) continue;
      return "/sys/bus/pci/devices" / information.parent_path().filename();
    }
  }
  return Path(S_ISCHR(node.st_mode) ? "/sys/dev/char" : "/sys/dev/block") / number / "device";
}

void Examine(NamedDevice& device) {
  device.lasting_id = device.name();
  for (const DeviceNode& node : device.own.nodes) {
    struct stat status = {};
    if (stat(node.host_path.c_str(), &status) != 0 || (!S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode))) {
      device.fault = node.host_path.string() + " is not a device";
      continue;
    }
    const std::string number = NumberText(status.st_rdev);
    device.claims.push_back(S_ISBLK(status.st_mode) ? BlockDevice(status.st_rdev).claim() : "char " + number);
    if (!device.number.empty()) continue;
    device.number = number;
    if (!absl::SimpleAtoi(ReadAttribute(HardwareFolder(status) / "numa_node"), &device.memory_node)) {
      device.memory_node = -1;
    }
    if (S_ISBLK(status.st_mode)) {
      device.fault = BlockDevice(status.st_rdev).fault();
      device.lasting_id = BlockDevice(status.st_rdev).lasting_id();
    }
  }
  if (device.own.nodes.empty()) device.claims.push_back(device.name());
}

}  // namespace

Inventory ListNamedDevices(const NodeConfig& config) {
  Inventory inventory = ReadCdiFolders(config.cdi_folders);
  std::vector<NamedDevice>& devices = inventory.devices;
  for (const DeviceRule& rule : config.rules) AddMatches(rule, devices);
  for (const DeviceRule& rule : UsualRules()) {
    if (std::ranges::count(devices, rule.name, &NamedDevice::resource) == 0) AddMatches(rule, devices);
  }
  // A vendor's CDI file lists a GPU by index, again by UUID, and as a part of "all". The first name stands.
  std::set<std::pair<std::string, Strings>> seen;
  std::vector<NamedDevice> distinct;
  for (NamedDevice& device : devices) {
    Examine(device);
    const bool is_repeated = device.fault.empty() && !seen.emplace(device.resource, device.claims).second;
    if (!is_repeated && device.id != "all") distinct.push_back(std::move(device));
  }
  devices = std::move(distinct);
  return inventory;
}

std::vector<BlockDevice> ListDisks() {
  const std::unique_ptr<udev, udev* (*)(udev*)> context(udev_new(), udev_unref);
  const std::unique_ptr<udev_enumerate, udev_enumerate* (*)(udev_enumerate*)> search(udev_enumerate_new(context.get()),
                                                                                     udev_enumerate_unref);
  udev_enumerate_add_match_subsystem(search.get(), "block");
  udev_enumerate_scan_devices(search.get());
  std::vector<BlockDevice> disks;
  for (udev_list_entry* entry = udev_enumerate_get_list_entry(search.get()); entry != nullptr;
       entry = udev_list_entry_get_next(entry)) {
    const std::optional<BlockDevice> disk = BlockDevice::Named(Path(udev_list_entry_get_name(entry)).filename());
    if (disk && disk->size() > 0 && BlockDevice::At(disk->node()) == disk) disks.push_back(*disk);
  }
  return disks;
}

}  // namespace berth::node
