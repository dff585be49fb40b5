#pragma once

#include <cstdint>
#include <string>

#include "runtime/placement_summary.h"

namespace berth::cli {

// "1.5 KiB".
std::string FormatBytes(int64_t bytes);
// What an edge carries, and the name of one of its ends.
std::string DescribeLoad(const PlacementSummary::Edge& edge);
std::string NameOfEnd(const PlacementSummary& placement, int end);

// An SVG picture: the host and the devices on a circle, with an arrow for each edge.
std::string DrawPlacement(const PlacementSummary& placement);

}  // namespace berth::cli
