// fsGroup: giving a volume's files to a pod's group.
#pragma once

#include <sys/types.h>

#include "node/host/descriptor.h"

namespace berth::node {

struct GroupOwnership {
  gid_t group = 0;
  // Otherwise a root that is right stands for the whole volume, which holds because the root is changed last.
  bool always_walks = false;
  bool is_read_only = false;  // The group gets no right to write.
};

// Follows no link and enters no other mount, even if a running pod changes the tree meanwhile.
void ApplyOwnership(const Path& root, const GroupOwnership& ownership);

}  // namespace berth::node
