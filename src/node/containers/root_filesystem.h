// A container's root.
#pragma once

#include <vector>

#include "node/containers/pod_folder.h"

namespace berth::node {

// Makes `root` afresh. An image is overlaid, with its changes in `layer`, so it is never written to. With no image
// the root is an empty frame, on which HostImageParts are mounted.
void MakeRoot(const Path& image, const Path& root, const Path& layer);

struct HostImagePart {
  Path host_path;
  Path path;
};
// All that `image: host` sees of the host.
std::vector<HostImagePart> HostImageParts(bool uses_host_network);

inline constexpr std::string_view kBerthCommandsFolder = "/opt/berth/bin";

}  // namespace berth::node
