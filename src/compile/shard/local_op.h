// One op as a device does it, on its shares of the operands.
#pragma once

#include <vector>

#include "compile/flatten.h"
#include "compile/shard/emitter.h"
#include "compile/shard/reshard.h"
#include "compile/shard/rules.h"

namespace berth::shard {

// An op, with the axes that have been chosen to split each of its factors.
struct SplitOp {
  const Op& op;
  const Rule& rule;
  std::vector<Axes> by_factor;

  // `tensor` counts the operands and then the results.
  Sharding ShardingOf(size_t tensor, const AxisTable& table) const;
  // All the axes of the factors of one kind, sorted.
  Axes AxesOf(Factor::Kind kind) const;
};

// The sharding in which the op needs an operand that now has `current`.
Sharding NeededSharding(const SplitOp& split, size_t operand, const Sharding& current, const AxisTable& table);

// Emits the op, and whatever it needs from other devices. The results may be terms of sums that are still to be added.
// `copier` copies the op's regions.
std::vector<Share> EmitLocalOp(const SplitOp& split, std::vector<Share> operands, Emitter& emitter, Copier& copier);

}  // namespace berth::shard
