// Cutting a lowered function into one function for each device.
#pragma once

#include <optional>
#include <vector>

#include "compile/parallel_program.h"
#include "compile/place/homes.h"
#include "ir/ir.h"

namespace berth::place {

// All the ops of one device. They are compiled together and launched once.
struct Cluster {
  int device;
  Function function;
  // Which of the whole function's it has.
  Dims parameters;
  Dims results;
};

struct Clusters {
  std::vector<Cluster> clusters;  // For the devices that have work.
  // For each parameter, the part that is read, in the order that it is read, if only that is to be uploaded.
  std::vector<std::optional<Window>> windows;
};

// A value is sent as soon as it is made, once to each device that needs it, and received just before its first use. A
// loop or a branch that has ops of several devices runs on each of them, and they all get its condition. Sending comes
// before receiving in the order of the function, so the devices cannot wait for each other in a circle.
Clusters CutIntoClusters(const Function& function, const Homes& homes, const std::vector<bool>& is_host);

}  // namespace berth::place
