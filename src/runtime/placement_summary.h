#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/executable.h"
#include "runtime/parallel_executable.h"

namespace berth {

// Where a program for several devices runs and what it moves, for people to read.
struct PlacementSummary {
  static constexpr int kHost = -1;

  struct Part {
    std::string device;
    ProgramSummary program;
  };
  // An argument that is cut into tiles.
  struct Split {
    std::string name;
    Type type;
    Dims cuts;
  };
  // Between two parts, or a part and the host.
  struct Edge {
    int from;
    int to;
    int64_t bytes = 0;            // Outside loops. Every branch counts.
    int64_t bytes_per_round = 0;  // Inside them.
  };

  std::vector<Part> parts;
  bool are_parts_alike = false;
  std::vector<Edge> edges;
  std::vector<Split> splits;
  std::vector<Gathering> gatherings;
};

// For one whose participants are all in this process.
PlacementSummary Summarize(const ParallelExecutable& executable);

}  // namespace berth
