// Writes the StableHLO that each device runs. All devices run one function, and tell themselves apart by partition_id.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>

#include "compile/grid.h"
#include "compile/shard/axes.h"
#include "ir/ir.h"

namespace berth::shard {

class Emitter {
 public:
  Emitter(Function& function, const AxisTable& table, const Grid& grid)
      : region(&function.body), function_(function), table_(table), grid_(grid) {}

  // Where the ops go, the line that they get, and the axes of the manual computations around them.
  Region* region;
  Location location;
  Axes manual;

  Function& function() const { return function_; }
  const AxisTable& table() const { return table_; }

  // Attributes that have a default may be left out.
  Op* AddOp(OpKind kind, Values operands, std::span<const Type> types, Attributes attributes = {});
  Value* Add(OpKind kind, Values operands, const Type& type, Attributes attributes = {});
  // `build` gets the region's arguments and returns its results.
  Region BuildRegion(std::span<const Type> arguments, absl::FunctionRef<Values(const Values&)> build);

  Value* Constant(const Literal& literal);
  Value* Zeros(const Type& type);
  // The scalar that changes no sum, not even the sign of a zero.
  Value* Nothing(ElementType type);

  // Indices are i64. Wherever two values meet, the second may be a scalar.
  Value* Index(int64_t number);
  Value* PerDevice(absl::FunctionRef<int64_t(int64_t device)> number);
  // first + step * this device's coordinate.
  Value* Offset(const Axes& axes, int64_t step, int64_t first = 0);
  // Each element's index along `dim`, counted from `start`.
  Value* Positions(const Dims& dims, int64_t dim, Value* start);
  Value* Apply(OpKind kind, Value* a, Value* b);
  Value* Convert(Value* value, ElementType type);
  Value* IsWithin(Value* index, int64_t begin, int64_t end);
  // `condition` and `otherwise` may be scalars.
  Value* Select(Value* condition, Value* value, Value* otherwise);

  Value* Broadcast(Value* value, const Dims& dims, const Dims& mapping = {});
  Value* Reshape(Value* value, const Dims& dims);
  Value* Slice(Value* value, int64_t dim, int64_t start, int64_t count);
  Value* DynamicSlice(Value* value, int64_t dim, Value* start, int64_t count);
  Value* Concatenate(const Values& values, int64_t dim);
  Value* PadWithZeros(Value* value, int64_t dim, int64_t low, int64_t high);

  // Collectives among the devices along some axes. `spread` is every axis along which the value differs.
  Value* AllGather(Value* value, int64_t dim, const Axes& along, const Axes& spread);
  Value* AllToAll(Value* value, int64_t split_dim, int64_t joined_dim, const Axes& along, const Axes& spread);
  Value* AllReduce(Value* value, OpKind combiner, const Axes& along, const Axes& spread);
  Value* ReduceScatter(Value* value, int64_t dim, const Axes& along, const Axes& spread);
  // The device at each coordinate gets the value from the coordinate that `source` gives, or zeros if there is none.
  Value* Fetch(Value* value, const Axes& along, const Axes& spread, absl::FunctionRef<int64_t(int64_t)> source);
  // Each pair is a source and a target.
  Value* Permute(Value* value, const std::vector<Dims>& pairs);
  Value* BroadcastFrom(Value* value, int64_t device);

 private:
  std::vector<Dims> Groups(const Axes& along, const Axes& spread) const;
  Attributes AmongAllReplicas(const Axes& along, const Axes& spread) const;
  Value* AddReduction(OpKind kind, Value* value, const Type& type, OpKind combiner, Attributes attributes);

  Function& function_;
  const AxisTable& table_;
  Grid grid_;
};

// `dims` with another size along `dim`.
Dims Resized(Dims dims, int64_t dim, int64_t size);

}  // namespace berth::shard
