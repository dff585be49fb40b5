// Linux capabilities, by their names: "CAP_CHOWN".
#pragma once

#include <string>

#include "node/manifest/pod.h"

namespace berth::node {

bool IsCapability(const std::string& name);
// Whether this process has it to give.
bool HasCapability(const std::string& name);
// The set that container runtimes usually give, with the container's changes.
Strings CapabilitiesFor(const Security& security);

}  // namespace berth::node
