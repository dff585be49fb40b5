// The partitioner's choices about one op.
#pragma once

#include <span>
#include <vector>

#include "compile/shard/axes.h"
#include "compile/shard/rules.h"

namespace berth::shard {

// The axes that split each factor, given how the operands and then the results lie. None is among `reserved`.
std::vector<Axes> ChooseAxes(const Op& op, const Rule& rule, std::span<const Sharding* const> shardings, Axes reserved,
                             const AxisTable& table);

// Whether applying the op to each term of those operands that are sums gives the terms of its result. `pending` has the
// axes of each operand's terms.
bool IsLinearIn(const Op& op, std::span<const Axes> pending);

// Whether a dimension of the operand is gathered because the op has no way to work on its parts. Gathering one whose
// axes the op puts to better use, as with the weights of a fully sharded model, is not that.
bool IsLastResort(const Rule& rule, size_t operand, const Sharding& current, const Sharding& needed);

}  // namespace berth::shard
