// The order in which a graph's nodes run.
#pragma once

#include <span>
#include <vector>

#include "import/tensorflow/files/graph.h"

namespace berth::tensorflow {

// The positions of the nodes that `wanted` needs and that are not done, each after those that it needs, and otherwise
// in the order of the file. A Recv needs its Send. An Exit stands for its whole loop, and needs what enters that.
std::vector<int> Schedule(const Graph& graph, std::span<const Endpoint> wanted, const std::vector<bool>& is_done);

// A loop as TensorFlow 1 and frozen graphs spell it. Each carried value goes round
//
//   Enter -> Merge -> Switch -> the body -> NextIteration -> Merge
//
// until the condition is false, and then from its Switch to an Exit.
struct Frame {
  Frame(const Graph& graph, int exit);

  std::vector<int> entries;  // Every Enter, including those of values that never change.
  Endpoint condition;
  // For each carried value.
  std::vector<int> merges;
  std::vector<int> switches;
  std::vector<Endpoint> initial;
  std::vector<Endpoint> next;
  // The position of each Exit, and which carried value it gives.
  std::vector<std::pair<int, size_t>> exits;
};

}  // namespace berth::tensorflow
