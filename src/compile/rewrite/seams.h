#pragma once

#include <absl/container/flat_hash_set.h>

#include <vector>

#include "compile/core/builder.h"
#include "compile/rewrite/use_counts.h"

namespace berth {

// Saves copying a large array only to pad it, roll it or join it to another. An elementwise op on such an array is cut
// along the seams between its pieces, so that each part reads one piece where it lies, and the parts are assembled
// instead. That goes on down a chain of ops, and what is finally assembled had to be written anyway.
class SeamCutter {
 public:
  SeamCutter(Builder& builder, const UseCounts& uses) : builder_(builder), uses_(uses) {}

  // Given an op of the old function and the copies of its operands, returns what takes its place, or null.
  Value* Rewrite(const Op& op, const Values& operands);

 private:
  // For each dimension, where its parts begin, and then its size.
  using Cuts = std::vector<Dims>;

  bool IsWorthSkipping(const Op& assemble) const;
  void AddSeams(Value* operand, Cuts& cuts) const;

  Builder& builder_;
  const UseCounts& uses_;
  absl::flat_hash_set<const Value*> skippable_;  // Assembles of the new function.
};

}  // namespace berth
