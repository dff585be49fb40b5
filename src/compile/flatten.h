// Copying functions, for the passes that work on StableHLO before it is lowered.
#pragma once

#include <vector>

#include "ir/ir.h"

namespace berth {

// The string attribute that pins an op to a device. The ops of a function that it calls inherit it.
inline constexpr std::string_view kDeviceAttribute = "berth.device";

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

// Its name and its body.
Function CopyOf(const Function& function);

// A module whose entry function is named main and has no calls. The other functions that it keeps are those that custom
// calls name.
Module Flatten(const Module& module);

// Each argument's own name, or else "arr_3", as numpy.savez would call it.
std::vector<std::string> ArgumentNames(const Function& function);

// Removes the ops that nothing depends on. A collective counts as having no effect, which holds as long as every
// device runs this same function.
void DropUnusedOps(Function& function);

}  // namespace berth
