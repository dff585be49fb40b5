// One entry of a Pod's containers or initContainers.
#pragma once

#include "node/manifest/catalog.h"
#include "node/manifest/pod.h"

namespace berth::node {

Container ReadContainer(const Field& field, bool is_init, const Document& pod, const Catalog& catalog);

// Replaces $(NAME) as Kubernetes does: an unknown name stays as it is, and $$ gives one $.
std::string ExpandVariables(std::string_view text, const KeyValues& variables);

}  // namespace berth::node
