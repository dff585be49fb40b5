#include "compile/shard/reshard.h"

#include "base/error.h"
#include "base/math.h"
#include "compile/lower/lowering.h"

namespace berth::shard {
namespace {

class Resharder {
 public:
  Resharder(Emitter& emitter, const Type& whole, Share share, const Sharding& wanted)
      : emitter_(emitter),
        table_(emitter.table()),
        whole_(whole),
        wanted_(wanted),
        value_(share.value),
        current_(std::move(share.sharding)) {}

  Value* Run() {
    SliceAll();
    AddUpTerms();
    SliceAll();
    if (!Permute()) {
      for (int dim = 0; dim < whole_.rank(); ++dim) MoveAxesAway(dim);
      for (int dim = 0; dim < whole_.rank(); ++dim) Gather(dim);
      SliceAll();
    }
    MakeTerms();
    BERTH_CHECK(current_.dims == wanted_.dims);
    return value_;
  }

 private:
  bool Divides(const Axes& axes, int dim) const { return whole_.dim(dim) % table_.Size(axes) == 0; }

  // Rounded parts of two shardings do not line up, so a padded dimension passes through being whole.
  Axes Kept(int dim) const {
    const Axes& current = current_.dims[dim];
    const Axes& wanted = wanted_.dims[dim];
    return current == wanted || (Divides(current, dim) && Divides(wanted, dim)) ? CommonPrefix(current, wanted)
                                                                                : Axes();
  }
  Axes Surplus(int dim) const { return Without(current_.dims[dim], Kept(dim)); }
  // The axes that the dimension is to gain, if it has none to lose first.
  Axes Missing(int dim) const { return Surplus(dim).empty() ? Without(wanted_.dims[dim], current_.dims[dim]) : Axes(); }
  void Gain(int dim, const Axes& axes) { current_.dims[dim] = Concatenated(current_.dims[dim], axes); }

  void SliceAll() {
    for (int dim = 0; dim < whole_.rank(); ++dim) {
      const Axes missing = Missing(dim);
      const Axes together = Concatenated(Concatenated(current_.UsedAxes(), emitter_.manual), missing);
      if (missing.empty() || !table_.AreIndependent(together)) continue;
      const int64_t size = value_->type.dim(dim);
      const int64_t part = CeilDiv(size, table_.Size(missing));
      Value* padded = emitter_.PadWithZeros(value_, dim, 0, part * table_.Size(missing) - size);
      value_ = emitter_.DynamicSlice(padded, dim, emitter_.Offset(missing, part), part);
      Gain(dim, missing);
    }
  }

  void AddUpTerms() {
    for (int dim = 0; dim < whole_.rank(); ++dim) {
      Axes scattered;
      for (const int64_t axis : Missing(dim)) {
        if (!Contains(current_.partial, axis) || !Divides(wanted_.dims[dim], dim)) break;
        scattered.push_back(axis);
      }
      if (scattered.empty()) continue;
      value_ = emitter_.ReduceScatter(value_, dim, scattered, current_.UsedAxes());
      current_.partial = Without(current_.partial, scattered);
      Gain(dim, scattered);
    }
    const Axes summed = Without(current_.partial, wanted_.partial);
    if (summed.empty()) return;
    value_ = emitter_.AllReduce(value_, OpKind::kAdd, summed, current_.UsedAxes());
    current_.partial = Without(current_.partial, summed);
  }

  // Where the tiles are the same and only on other devices.
  bool Permute() {
    if (current_.dims == wanted_.dims || current_.partial != wanted_.partial) return false;
    for (int dim = 0; dim < whole_.rank(); ++dim) {
      if (table_.Size(current_.dims[dim]) != table_.Size(wanted_.dims[dim])) return false;
    }
    const std::vector<Dims> sources = table_.Groups(current_.UsedAxes(), emitter_.manual);
    const std::vector<Dims> targets = table_.Groups(wanted_.UsedAxes(), emitter_.manual);
    std::vector<Dims> pairs;
    for (size_t group = 0; group < sources.size(); ++group) {
      for (size_t tile = 0; tile < sources[group].size(); ++tile) {
        pairs.push_back({sources[group][tile], targets[group][tile]});
      }
    }
    value_ = emitter_.Permute(value_, pairs);
    current_ = wanted_;
    return true;
  }

  // Hands the minor axes of one dimension to others that want them next.
  void MoveAxesAway(int from) {
    for (int to = 0; to < whole_.rank(); ++to) {
      const Axes surplus = Surplus(from);
      const Axes missing = Missing(to);
      if (missing.empty() || !Divides(current_.dims[from], from) || !Divides(wanted_.dims[to], to)) continue;
      const Axes moved(std::ranges::find(surplus, missing[0]), surplus.end());
      if (moved.empty() || !StartsWith(missing, moved)) continue;
      value_ = emitter_.AllToAll(value_, to, from, moved, current_.UsedAxes());
      current_.dims[from] = Without(current_.dims[from], moved);
      Gain(to, moved);
      return MoveAxesAway(from);
    }
  }

  void Gather(int dim) {
    const Axes surplus = Surplus(dim);
    if (surplus.empty()) return;
    const int64_t part = value_->type.dim(dim);
    const int64_t parts = table_.Size(surplus);
    if (Without(surplus, wanted_.partial).empty()) {
      // Each device's part, with zeros around it, is a term of the whole.
      Value* padded = emitter_.PadWithZeros(value_, dim, (parts - 1) * part, (parts - 1) * part);
      value_ = emitter_.DynamicSlice(padded, dim, emitter_.Offset(surplus, -part, (parts - 1) * part), parts * part);
      current_.partial = Concatenated(current_.partial, surplus);
    } else {
      value_ = emitter_.AllGather(value_, dim, surplus, current_.UsedAxes());
    }
    current_.dims[dim] = Kept(dim);
    if (current_.dims[dim].empty()) value_ = emitter_.Slice(value_, dim, 0, whole_.dim(dim));
  }

  // The first device keeps the value, and the others add nothing to it.
  void MakeTerms() {
    const Axes added = Without(wanted_.partial, current_.partial);
    if (added.empty()) return;
    Value* is_first = emitter_.IsWithin(emitter_.Offset(added, 1), 0, 1);
    value_ = emitter_.Select(is_first, value_, emitter_.Nothing(whole_.element()));
  }

  Emitter& emitter_;
  const AxisTable& table_;
  const Type& whole_;
  const Sharding& wanted_;
  Value* value_;
  Sharding current_;
};

}  // namespace

Value* Reshard(Emitter& emitter, const Type& whole, Share share, const Sharding& wanted) {
  if (share.sharding == wanted) return share.value;
  if (whole.element_count() == 0) return emitter.Zeros(emitter.table().LocalType(whole, wanted));
  return Resharder(emitter, whole, std::move(share), wanted).Run();
}

}  // namespace berth::shard
