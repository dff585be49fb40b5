#include "compile/shard/axes.h"

#include <algorithm>

#include "base/error.h"
#include "base/math.h"

namespace berth::shard {

Axes Sharding::UsedAxes() const {
  Axes used = partial;
  for (const Axes& axes : dims) used.insert(used.end(), axes.begin(), axes.end());
  return used;
}

bool StartsWith(const Axes& axes, const Axes& prefix) {
  return std::ranges::mismatch(axes, prefix).in2 == prefix.end();
}

Axes CommonPrefix(const Axes& a, const Axes& b) { return {a.begin(), std::ranges::mismatch(a, b).in1}; }

Axes Without(Axes axes, const Axes& removed) {
  const auto is_removed = [&](int64_t axis) { return std::ranges::count(removed, axis) != 0; };
  axes.erase(std::remove_if(axes.begin(), axes.end(), is_removed), axes.end());
  return axes;
}

Axes AxisTable::Add(const Dims& coordinates, int64_t size) {
  Axes added;
  for (int64_t prime = 2; size > 1;) {
    if (size % prime != 0) {
      ++prime;
      continue;
    }
    size /= prime;
    Axis axis = {prime, coordinates};
    for (int64_t& coordinate : axis.coordinates) coordinate = coordinate / size % prime;
    added.push_back(std::ranges::find(axes_, axis) - axes_.begin());
    if (added.back() == std::ssize(axes_)) axes_.push_back(std::move(axis));
  }
  return added;
}

int64_t AxisTable::Size(const Axes& axes) const {
  int64_t size = 1;
  for (const int64_t axis : axes) size *= axes_[axis].size;
  return size;
}

int64_t AxisTable::Coordinate(const Axes& axes, int64_t device) const {
  int64_t coordinate = 0;
  for (const int64_t axis : axes) coordinate = coordinate * axes_[axis].size + axes_[axis].coordinates[device];
  return coordinate;
}

bool AxisTable::AreIndependent(Axes axes) const {
  if (std::ssize(axes) >= device_count_) return axes.empty();
  std::ranges::sort(axes);
  const auto [entry, is_new] = are_independent_.try_emplace(axes, false);
  if (!is_new) return entry->second;
  int64_t size = 1;
  for (const int64_t axis : axes) {
    size *= axes_[axis].size;
    if (device_count_ % size != 0) return false;
  }
  std::vector<int64_t> counts(size);
  for (int64_t device = 0; device < device_count_; ++device) ++counts[Coordinate(axes, device)];
  return entry->second = std::ranges::count(counts, device_count_ / size) == size;
}

// Devices that agree on all these axes hold the same values, so the n-th of each kind can work with the n-th of others.
std::vector<Dims> AxisTable::Groups(const Axes& along, const Axes& fixed) const {
  Axes all = fixed;
  all.insert(all.end(), along.begin(), along.end());
  BERTH_CHECK(AreIndependent(all));
  const int64_t copies = device_count_ / Size(all);
  std::vector<Dims> groups(Size(fixed) * copies, Dims(Size(along)));
  std::vector<int64_t> seen(Size(all));
  for (int64_t device = 0; device < device_count_; ++device) {
    const int64_t copy = seen[Coordinate(all, device)]++;
    groups[Coordinate(fixed, device) * copies + copy][Coordinate(along, device)] = device;
  }
  return groups;
}

Type AxisTable::LocalType(const Type& type, const Sharding& sharding) const {
  if (!type.is_tensor()) return type;
  Dims dims = type.dims();
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = CeilDiv(dims[i], Size(sharding.dims[i]));
  return type.WithDims(std::move(dims));
}

}  // namespace berth::shard
