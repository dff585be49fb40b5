#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "compile/shard/annotations.h"
#include "compile/shard/axes.h"
#include "compile/shard/partition.h"
#include "ir/ir.h"

namespace berth::shard {

struct Shardings {
  std::vector<Sharding> values;  // By id.
  std::vector<Sharding> results;
  // For each manual computation, how its operands are to lie as they enter it.
  absl::flat_hash_map<const Op*, std::vector<Sharding>> manual_operands;

  const Sharding& operator[](const Value* value) const { return values[value->id]; }
};

// Gives every value of a flattened function a sharding, by spreading the annotated ones along the factors that ops
// share, in both directions. A dimension only ever gains axes, so each op is visited a bounded number of times.
Shardings Propagate(const Function& function, AnnotationReader& reader, const AxisTable& table,
                    const PartitionOptions& options);

}  // namespace berth::shard
