#pragma once

#include "api/devices.h"
#include "api/session.h"
#include "cli/commands.h"

namespace berth::cli {

// The model that a subcommand was given, on its device. Prints the warnings about it.
struct OpenModel {
  explicit OpenModel(const ModelOptions& options);

  const Devices devices;
  Device& device;
  Session session;
  const Signature& signature;
};

}  // namespace berth::cli
