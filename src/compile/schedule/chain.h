#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "compile/program.h"

namespace berth {

// A product's operand or result, or a node of a kernel that has an index.
struct Access {
  enum Kind { kRead, kWrite, kCount };
  Kind kind;
  ElementType type;
  AffineIndex* index;
  BufferId* buffer;
  bool is_displaced = false;  // By an amount that the program computes.
};

// For a kernel or a contraction.
std::vector<Access> AccessesOf(Step& step);
Dims& ExtentsOf(Step& step);

// Whether the step is a kernel or a product that only writes its own results, at known positions.
bool CanJoinChain(const Step& step);

// Steps of which each reads what an earlier one wrote; those buffers are its links. It can be cut into slabs wherever
// every step has an independent axis that is the outermost of all the links that it touches.
class Chain {
 public:
  // The slabs along one such axis.
  struct Cut {
    int64_t count = 0;
    std::vector<int> axes;  // By step. Each one's extent is a multiple of the count.
  };

  explicit Chain(const Program& program) : program_(&program) {}

  void Add(Step step);
  void RemoveLast() { steps_.pop_back(); }
  std::vector<Step>& steps() { return steps_; }

  // The number of bytes of each link, in what is left of the chain.
  absl::flat_hash_map<BufferId, int64_t> Links();
  std::optional<Cut> FindCut();
  // Leaves the first `kept` slabs.
  void Narrow(const Cut& cut, int64_t kept);

 private:
  const Program* program_;
  std::vector<Step> steps_;
  // How much of each link is left.
  int64_t kept_ = 1;
  int64_t out_of_ = 1;
};

}  // namespace berth
