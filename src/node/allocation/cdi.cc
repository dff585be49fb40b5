#include "node/allocation/cdi.h"

#include <algorithm>

#include "node/manifest/field.h"

namespace berth::node {
namespace {

ContainerEdits ReadEdits(const Field& field) {
  ContainerEdits edits = {.environment = field["env"].Texts()};
  for (const Field& node : field["deviceNodes"].Items()) {
    const std::string path = node["path"].Text();
    edits.nodes.push_back({path, node["hostPath"].TextOr(path), node["permissions"].TextOr("rw")});
    // These repeat what the host's node says, which is never out of date.
    for (const char* key : {"type", "major", "minor", "fileMode", "uid", "gid"}) node[key].Skip();
  }
  for (const Field& mount : field["mounts"].Items()) {
    edits.mounts.push_back({mount["hostPath"].Text(), mount["containerPath"].Text(), mount["options"].Texts(),
                            mount["type"].TextOr("bind")});
  }
  for (const Field& hook : field["hooks"].Items()) {
    const std::string stage = hook["hookName"].OneOf(
        {"createContainer", "createRuntime", "startContainer", "prestart", "poststart", "poststop"});
    edits.hooks.push_back({stage, hook["path"].Text(), hook["args"].Texts(), hook["env"].Texts()});
    hook["timeout"].Skip();  // runc as a whole has a deadline.
  }
  for (const Field& group : field["additionalGids"].Items()) {
    if (const int64_t id = group.Integer(0, INT32_MAX).value_or(0); id != 0) edits.groups.push_back(id);
  }
  return edits;
}

std::vector<NamedDevice> ReadCdiFile(const Path& path) {
  std::vector<NamedDevice> devices;
  for (const Field& root : Field::ReadFile(path)) {
    root["cdiVersion"].Text();
    root["annotations"].Skip();
    const std::string kind = root["kind"].Text();
    const ContainerEdits shared = ReadEdits(root["containerEdits"]);
    for (const Field& device : root["devices"].Items()) {
      device["annotations"].Skip();
      devices.push_back({kind, device["name"].Text(), ReadEdits(device["containerEdits"]), shared, true});
    }
    root.RefuseUnread();
  }
  return devices;
}

}  // namespace

Inventory ReadCdiFolders(std::span<const Path> folders) {
  Inventory inventory;
  for (const Path& folder : folders) {
    for (const Path name : ListFolder(folder)) {
      if (name.extension() != ".json" && name.extension() != ".yaml") continue;
      try {
        for (const NamedDevice& device : ReadCdiFile(folder / name)) {
          std::erase_if(inventory.devices, [&](const NamedDevice& earlier) { return earlier.name() == device.name(); });
          inventory.devices.push_back(device);
        }
      } catch (const Error& error) {
        inventory.problems.push_back(error.summary());
      }
    }
  }
  return inventory;
}

}  // namespace berth::node
