#pragma once

#include "ir/attribute.h"

namespace berth {

// In newer StableHLO, a collective may name the axes of a mesh that its groups run along, as
// {mesh: a name among `meshes` or {axes: [{name, size}...], device_ids}, axes: [{name}...]}. The IR lists the groups.
void ListReplicaGroups(Attributes& attributes, const Attributes& meshes);

}  // namespace berth
