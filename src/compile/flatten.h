// Copying functions, for the passes that work on StableHLO before it is lowered.
#pragma once

#include <vector>

#include "ir/ir.h"

namespace berth {

// Copies ops from one function to another, and remembers what each value became.
class Copier {
 public:
  Copier(const Function& from, Function& to) : to_(to), copies_(from.value_count()) {}

  Values CopiesOf(const Values& values) const;
  void SetCopies(const Values& values, const Values& copies);
  // Appends a copy of `op`, with its regions, to `into`.
  Op* CopyOp(const Op& op, Region& into);
  Region CopyRegion(const Region& region);

 private:
  Function& to_;
  std::vector<Value*> copies_;
};

// A module whose entry function is named main and has no calls. The other functions that it keeps are those that custom
// calls name.
Module Flatten(const Module& module);

// Removes the ops that nothing depends on. A collective counts as having no effect, which holds as long as every
// device runs this same function.
void DropUnusedOps(Function& function);

}  // namespace berth
