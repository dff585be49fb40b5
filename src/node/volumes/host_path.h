// hostPath: a file of the host that must be of the stated type.
#pragma once

#include <string>

#include "node/host/descriptor.h"

namespace berth::node {

// `type` is as in Kubernetes. The two that end in OrCreate make what is missing.
void PrepareHostPath(const Path& path, const std::string& type);

}  // namespace berth::node
