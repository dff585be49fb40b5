// The SPMD partitioner: from a program on whole arrays to the one program that every device runs on its shares.
#pragma once

#include <vector>

#include "compile/grid.h"
#include "compile/parallel_program.h"
#include "ir/ir.h"

namespace berth {

struct PartitionOptions {
  Grid grid;
  // For each parameter and result that has no sharding, whether to choose one or else to replicate it. Those past the
  // end of a list are chosen.
  std::vector<bool> open_parameters;
  std::vector<bool> open_results;
};

struct Partitioned {
  Module module;
  std::vector<Distribution> parameters;
  std::vector<Distribution> results;
  std::vector<Gathering> gatherings;
};

// For a flattened module whose shapes are all known.
Partitioned Partition(const Module& flat, const PartitionOptions& options);

}  // namespace berth
