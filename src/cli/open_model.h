#pragma once

#include "api/device_group.h"
#include "api/session.h"
#include "cli/commands.h"

namespace berth::cli {

// The model that a subcommand was given, on its device. Prints the warnings about it.
struct OpenModel {
  explicit OpenModel(const ModelOptions& options, bool wants_placement = false);

  const Devices devices;
  const std::unique_ptr<DeviceGroup> group;  // Null if the model has just one device.
  Device& device;
  Session session;
  const Signature& signature;
};

}  // namespace berth::cli
