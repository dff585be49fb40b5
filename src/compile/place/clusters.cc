#include "compile/place/clusters.h"

#include <set>

#include "compile/core/builder.h"
#include "compile/core/core_ops.h"
#include "compile/rewrite/use_counts.h"

namespace berth::place {
namespace {

using enum OpKind;

// A device that needs nothing back could otherwise run any number of rounds ahead of its receiver.
constexpr int64_t kChannelCapacity = 4;

// What crosses between the devices.
class Crossings {
 public:
  Crossings(const Function& function, const Homes& homes) : homes_(homes), readers_(function.value_count()) {
    Survey(function.body, devices);
    for (const Value* result : function.body.results) {
      const int home = homes[SourceOf(result, homes)];
      result_homes.push_back(home == Homes::kAnywhere ? 0 : home);
      Need(result, result_homes.back());
      devices.insert(result_homes.back());
    }
    if (devices.empty()) devices.insert(0);
  }

  // The devices, other than its home, that need the value.
  const std::set<int>& ReadersOf(const Value* value) const { return readers_[value->id]; }
  bool TakesPart(int device, const Op& control_flow) const { return members_.at(&control_flow).contains(device); }

  std::set<int> devices;
  std::vector<int> result_homes;

 private:
  void Need(const Value* value, int device) {
    const Value* source = SourceOf(value, homes_);
    if (homes_[source] != device) readers_[source->id].insert(device);
  }

  void Survey(const Region& region, std::set<int>& members) {
    for (const Op* op : region.ops) {
      const int home = homes_.ops.at(op);
      if (!op->regions.empty()) {
        SurveyControlFlow(*op, members);
      } else if (home != Homes::kAnywhere) {
        members.insert(home);
        for (const Value* operand : op->operands) Need(operand, home);
      }
    }
  }

  void SurveyControlFlow(const Op& op, std::set<int>& outer_members) {
    const bool is_loop = op.kind == kWhile;
    std::set<int> members;
    for (const Region& region : op.regions) Survey(region, members);
    for (const Value* result : op.results) {
      members.insert(homes_[result]);
      if (is_loop) Need(op.operands[result->index], homes_[result]);
      for (const Region& region : std::span(op.regions).subspan(is_loop ? 1 : 0)) {
        Need(region.results[result->index], homes_[result]);
      }
    }
    for (const int member : members) Need(is_loop ? op.regions[0].results[0] : op.operands[0], member);
    outer_members.insert(members.begin(), members.end());
    members_[&op] = std::move(members);
  }

  const Homes& homes_;
  std::vector<std::set<int>> readers_;
  absl::flat_hash_map<const Op*, std::set<int>> members_;
};

// For each parameter, the view through which alone it is read, if uploading just that saves a device some work.
std::vector<const Op*> FindWindows(const Function& function, const Crossings& crossings,
                                   const std::vector<bool>& is_host) {
  const UseCounts uses(function);
  std::vector<const Op*> windows(function.body.arguments.size());
  for (const Op* op : function.body.ops) {
    if (op->kind != kView || IsReshape(*op)) continue;
    const Value* source = op->operands[0];
    // A device that shares the host's memory reads the parameter where it lies.
    const bool is_uploaded =
        std::ranges::none_of(crossings.ReadersOf(source), [&](int device) { return is_host[device]; });
    if (source->producer == nullptr && uses[source] == 1 && is_uploaded &&
        op->type().element_count() <= source->type.element_count()) {
      windows[source->index] = op;
    }
  }
  return windows;
}

class ClusterBuilder {
 public:
  ClusterBuilder(const Function& whole, const Homes& homes, const Crossings& crossings,
                 const std::vector<const Op*>& windows, Cluster& cluster)
      : homes_(homes),
        crossings_(crossings),
        device_(cluster.device),
        builder_(cluster.function, /*simplify=*/false),
        copies_(whole.value_count()) {
    for (const Value* parameter : whole.body.arguments) {
      if (!crossings.ReadersOf(parameter).contains(device_)) continue;
      const Value* given = windows[parameter->index] != nullptr ? windows[parameter->index]->result() : parameter;
      copies_[given->id] = builder_.Parameter(given->type);
      cluster.parameters.push_back(parameter->index);
    }
    Values results;
    for (size_t i = 0; i < whole.body.results.size(); ++i) {
      if (crossings.result_homes[i] != device_) continue;
      results.push_back(whole.body.results[i]);
      cluster.results.push_back(static_cast<int64_t>(i));
    }
    cluster.function.body.results = CopyOps(whole.body, results);
  }

 private:
  Attributes Channel(const Value* value, int reader) const {
    const int64_t channel = int64_t{value->id} * Grid::kMaxSize + reader;
    return {{"channels", Dims(crossings_.devices.size(), channel)}, {"capacity", kChannelCapacity}};
  }

  Value* Get(const Value* value) {
    Value*& copy = copies_[value->id];
    if (copy != nullptr) return copy;
    if (homes_[value] == Homes::kAnywhere)
      return builder_.Rebuild(*value->producer, GetAll(value->producer->operands))[0];
    return copy = builder_.Emit(kRecv, {}, {&value->type, 1}, Channel(value, device_))[0];
  }

  Values GetAll(const Values& values) {
    Values copies;
    for (const Value* value : values) copies.push_back(Get(value));
    return copies;
  }

  // Those of `values` whose counterparts are at home here.
  Values Own(const Values& values, const Values& counterparts) const {
    Values own;
    for (size_t i = 0; i < values.size(); ++i) {
      if (homes_[counterparts[i]] == device_) own.push_back(values[i]);
    }
    return own;
  }

  // `copies` are of those among `values` that are at home here. The others are expected, if they are needed.
  void Define(const Values& values, const Values& copies, Values& expected) {
    const auto* next = copies.begin();
    for (Value* value : values) {
      if (homes_[value] == device_) {
        copies_[value->id] = *next++;
        for (const int reader : crossings_.ReadersOf(value)) {
          builder_.Emit(kSend, {copies_[value->id]}, {}, Channel(value, reader));
        }
      } else if (homes_[value] != Homes::kAnywhere && crossings_.ReadersOf(value).contains(device_)) {
        expected.push_back(value);
      }
    }
  }

  // A value is received in the region that makes it, and so once for each time that it is sent.
  Values CopyOps(const Region& region, const Values& results, const Values& arguments = {}) {
    Values expected;
    Define(region.arguments, arguments, expected);
    for (const Op* op : region.ops) {
      builder_.set_location(op->location);
      Values copies;
      if (!op->regions.empty() && crossings_.TakesPart(device_, *op)) {
        GetAll(std::exchange(expected, {}));
        copies = CopyControlFlow(*op);
      } else if (op->regions.empty() && homes_.ops.at(op) == device_) {
        copies = builder_.Rebuild(*op, GetAll(op->operands));
      }
      Define(op->results, copies, expected);
    }
    GetAll(expected);
    return GetAll(results);
  }

  Values CopyControlFlow(const Op& op) {
    const std::vector<Region>& regions = op.regions;
    if (op.kind == kCase) {
      return builder_.Case(Get(op.operands[0]), static_cast<int>(regions.size()), [&](int branch) {
        return CopyOps(regions[branch], Own(regions[branch].results, op.results));
      });
    }
    return builder_.While(
        GetAll(Own(op.operands, op.results)),
        [&](const Values& carried) { return CopyOps(regions[0], regions[0].results, carried); },
        [&](const Values& carried) { return CopyOps(regions[1], Own(regions[1].results, op.results), carried); });
  }

  const Homes& homes_;
  const Crossings& crossings_;
  const int device_;
  Builder builder_;
  std::vector<Value*> copies_;
};

}  // namespace

Clusters CutIntoClusters(const Function& function, const Homes& homes, const std::vector<bool>& is_host) {
  const Crossings crossings(function, homes);
  const std::vector<const Op*> views = FindWindows(function, crossings, is_host);
  Clusters result;
  for (const int device : crossings.devices) {
    const ClusterBuilder builder(function, homes, crossings, views, result.clusters.emplace_back(Cluster{device}));
  }
  for (const Op* view : views) {
    result.windows.push_back(view != nullptr ? std::optional(Window{view->type(), LayoutOf(*view)}) : std::nullopt);
  }
  return result;
}

}  // namespace berth::place
