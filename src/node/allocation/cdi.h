// Files of the Container Device Interface, in which a vendor says what a container needs in order to use a device.
#pragma once

#include <span>

#include "node/allocation/inventory.h"

namespace berth::node {

// A device in a later folder replaces one of the same name in an earlier folder.
Inventory ReadCdiFolders(std::span<const Path> folders);

}  // namespace berth::node
