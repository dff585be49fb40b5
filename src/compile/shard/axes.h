// The terms in which the partitioner thinks about devices.
//
// An axis gives each device a coordinate. The axes of every mesh are split into axes of prime size, and those that give
// the same coordinates are one. So a part of an axis, a second mesh over the same devices and the device list of an
// mhlo.sharding all need nothing further.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "ir/type.h"

namespace berth::shard {

// Axes by their numbers, major first. Together they act as one axis, whose size is the product of theirs.
using Axes = Dims;

struct Sharding {
  // The axes that split each dimension. Where they do not divide it, the parts are rounded up, and what lies past its
  // end is padding with any contents.
  std::vector<Axes> dims;
  // Sorted. The value is the sum of what the devices along these axes hold.
  Axes partial;

  static Sharding Replicated(const Type& type) { return {std::vector<Axes>(type.rank())}; }
  Axes UsedAxes() const;
  bool operator==(const Sharding&) const = default;
};

bool StartsWith(const Axes& axes, const Axes& prefix);
Axes CommonPrefix(const Axes& a, const Axes& b);
// Those of `axes` that are not among `removed`, in order.
Axes Without(Axes axes, const Axes& removed);

class AxisTable {
 public:
  explicit AxisTable(int64_t device_count) : device_count_(device_count) {}

  int64_t device_count() const { return device_count_; }
  // The axes for one on which each device has the given coordinate, below `size`.
  Axes Add(const Dims& coordinates, int64_t size);

  int64_t Size(const Axes& axes) const;
  int64_t Coordinate(const Axes& axes, int64_t device) const;
  // Whether each combination of coordinates is had by equally many devices. Only such axes can be used together.
  bool AreIndependent(Axes axes) const;
  // Groups with one device for each coordinate of `along`, in order, whose members agree on `fixed`.
  std::vector<Dims> Groups(const Axes& along, const Axes& fixed) const;

  Type LocalType(const Type& type, const Sharding& sharding) const;

 private:
  struct Axis {
    int64_t size;
    Dims coordinates;  // By device.
    bool operator==(const Axis&) const = default;
  };

  int64_t device_count_;
  std::vector<Axis> axes_;
  mutable absl::flat_hash_map<Axes, bool> are_independent_;
};

}  // namespace berth::shard
