#pragma once

#include <vector>

#include "ir/ir.h"

namespace berth {

// How often each value of a function of core ops is used by what the function needs.
class UseCounts {
 public:
  explicit UseCounts(const Function& function);

  int operator[](const Value* value) const { return counts_[value->id]; }
  // Whether this result of a loop is a carry that the loop never changes.
  bool IsInvariant(const Value* result) const { return is_invariant_[result->id]; }

 private:
  void Survey(const Region& region);
  void Use(const Value* value);
  void UseInputsOf(const Op& op);
  void UseSourcesOf(const Value* value);

  // By value.
  std::vector<int> counts_;
  std::vector<const Op*> owners_;  // The loop that an argument belongs to.
  std::vector<bool> is_invariant_;

  std::vector<const Value*> pending_;
};

}  // namespace berth
