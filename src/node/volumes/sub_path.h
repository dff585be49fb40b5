// A path within a volume, whose contents a pod controls.
#pragma once

#include "node/host/descriptor.h"

namespace berth::node {

// Throws unless it is relative and has no "..".
void CheckSubPath(const Path& sub_path);

// Binds `volume`/`sub_path` on `target`, making the folders that are missing. The kernel resolves it within the
// volume, and what is bound is what was opened, so no link can lead out of it, however late it is made.
void BindSubPath(const Path& volume, const Path& sub_path, const Path& target);

}  // namespace berth::node
