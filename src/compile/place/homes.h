// Deciding which device does each op of a lowered function.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "ir/ir.h"

namespace berth::place {

// The device that the ops from each line are pinned to.
using Pins = absl::flat_hash_map<const SourceLine*, int>;

struct Homes {
  // A parameter, a constant, or a view that each device makes for itself.
  static constexpr int kAnywhere = -1;

  absl::flat_hash_map<const Op*, int> ops;
  std::vector<int> values;  // By id.

  int operator[](const Value* value) const { return values[value->id]; }
};

// An op goes where it is pinned, or else where its largest operand is. One that needs the host goes to the first
// device that `is_host`. The terms of a sum that lie on one device are then added up there, so that only their total
// moves; that rearranges `function`.
Homes ChooseHomes(Function& function, const Pins& pins, const std::vector<bool>& is_host);

// What a device needs from elsewhere in order to have `value`.
const Value* SourceOf(const Value* value, const Homes& homes);

}  // namespace berth::place
