#pragma once

#include <vector>

#include "compile/core/builder.h"

namespace berth {

// An array of points, of complex numbers or of small states under vmap has a very short last dimension, which fills no
// vector. Where the program takes such an array apart or puts it together, its components are kept apart instead: each
// is computed and carried by itself, and they are only joined for an op that needs the whole.
class ComponentSplitter {
 public:
  ComponentSplitter(Builder& builder, const Function& source);

  // Given an op of the old function and the copies of its operands, returns what takes its place, or null.
  Value* Rewrite(const Op& op, const Values& operands);

  // How many values stand for this argument of a loop of the old function.
  int64_t CarriedCount(const Value* argument) const;
  // Its components, or for a count of one, itself.
  Values Split(Value* value, int64_t count);
  Value* Join(std::span<Value* const> components);

 private:
  void Survey(const Region& region);
  Value* RewriteView(const Op& op, Value* whole);
  Value* RewriteElementwise(const Op& op, const Values& operands, int axis);

  Builder& builder_;
  std::vector<bool> is_taken_apart_;  // By value of the old function.
};

}  // namespace berth
