// What a container is kept from doing.
#pragma once

#include "node/host/files.h"
#include "node/manifest/pod.h"

namespace berth::node {

// Adds capabilities, SELinux labels, the filter of system calls and the hidden parts of /proc and /sys to an OCI spec.
void Confine(const Security& security, Json& spec);

bool HasSelinux();

}  // namespace berth::node
