#include "node/allocation/inventory.h"
#include "node/berthd/commands.h"
#include "node/berthd/table.h"
#include "node/host/ledger.h"
#include "node/host/loop_device.h"

namespace berth::node {
namespace {

// Only root can read the ledger.
void AddState(Json& row, const std::string& fault, const std::string& lasting_id, const Strings& claims) {
  row["health"] = fault.empty() ? "healthy" : fault;
  row["holder"] = nullptr;
  if (geteuid() != 0) return;
  if (IsDisabled(lasting_id)) row["health"] = "disabled";
  for (const std::string& claim : claims) {
    if (const std::optional<Holder> holder = Ledger::HolderOf(claim)) row["holder"] = holder->name;
  }
}

Json DescribeDevices() {
  const Inventory inventory = ListNamedDevices(NodeConfig::Load());
  Json lists = {{"disks", Json::array()}, {"accelerators", Json::array()}, {"problems", inventory.problems}};
  for (const BlockDevice& disk : ListDisks()) {
    Json row = {{"name", disk.name()},
                {"path", disk.node()},
                {"number", NumberText(disk.number())},
                {"size", disk.size()},
                {"id", disk.world_wide_id()}};
    AddState(row, disk.fault(), disk.lasting_id(), {disk.claim()});
    lists["disks"].push_back(row);
  }
  for (const NamedDevice& device : inventory.devices) {
    Json row = {{"name", device.name()},
                {"resource", device.resource},
                {"number", device.number},
                {"memory_node", device.memory_node}};
    AddState(row, device.fault, device.lasting_id, device.claims);
    lists["accelerators"].push_back(row);
  }
  return lists;
}

std::string HolderText(const Json& row) { return row["holder"].is_null() ? "" : row["holder"].get<std::string>(); }

// Has the kernel ask the hardware again for its size and identity.
void Rescan(const BlockDevice& device) {
  const Path sysfs = device.disk().sysfs();
  for (const std::string& name : ListFolder(sysfs / "slaves")) {
    if (const std::optional<BlockDevice> path = BlockDevice::Named(name)) Rescan(*path);
  }
  if (Stat(sysfs / "device/rescan")) WriteAttribute(sysfs / "device/rescan", "1");
  if (Stat(sysfs / "loop")) RefreshLoopCapacity(device.disk());
}

}  // namespace

void ListDevices(bool as_json) {
  const Json lists = DescribeDevices();
  if (as_json) return fmt::print("{}\n", ToText(lists, 2));
  bool is_first = true;
  std::vector<Strings> rows = {{"DISK", "NUMBER", "SIZE", "HEALTH", "HOLDER"}};
  for (const Json& disk : lists["disks"]) {
    rows.push_back({disk["name"], disk["number"], SizeText(disk["size"]), disk["health"], HolderText(disk)});
  }
  PrintTable(rows, is_first);
  rows = {{"DEVICE", "NUMBER", "HEALTH", "HOLDER"}};
  for (const Json& device : lists["accelerators"]) {
    rows.push_back({device["name"], device["number"], device["health"], HolderText(device)});
  }
  PrintTable(rows, is_first);
  for (const Json& problem : lists["problems"]) fmt::print(stderr, "berth: {}\n", problem.get<std::string>());
}

void ChangeDevice(const std::string& action, const std::string& name) {
  if (geteuid() != 0) throw FailedPrecondition("only root can change a device").WithAdvice("Run it with sudo.");
  std::optional<BlockDevice> disk = name.starts_with('/') ? BlockDevice::At(name) : BlockDevice::Named(name);
  std::string lasting_id = disk ? disk->lasting_id() : "";
  for (const NamedDevice& device : ListNamedDevices(NodeConfig::Load()).devices) {
    const auto is_named = [&](const DeviceNode& node) {
      return node.host_path == name || node.host_path.filename() == name;
    };
    if (device.name() == name || std::ranges::any_of(device.own.nodes, is_named)) lasting_id = device.lasting_id;
  }
  if (lasting_id.empty())
    throw NotFound("there is no device {}", name).WithAdvice("`berth devices` lists their names.");
  if (action != "refresh") return SetDisabled(lasting_id, action == "disable");
  if (disk) Rescan(*disk);
  Ledger::AnnounceChange();
}

}  // namespace berth::node
