#include "compile/shard/propagation.h"

#include <algorithm>
#include <array>
#include <deque>

#include "base/error.h"
#include "compile/lower/lowering.h"
#include "compile/shard/rules.h"

namespace berth::shard {
namespace {

using enum OpKind;

// Ops that keep a tensor as it is go first, so that a conflict is settled at the op that causes it. A broadcast goes
// last, since its result should lie as its users want it.
enum Urgency { kPassesThrough, kChangesShape, kBroadcasts, kUrgencyCount };

Urgency UrgencyOf(const Op& op) {
  if (op.kind == kBroadcastInDim) return kBroadcasts;
  const bool keeps_elements = op.kind == kReshape || op.kind == kTranspose || op.kind == kShardingConstraint ||
                              op.kind == kReshard || IsCallTo(op, "Sharding");
  return keeps_elements || HasTrait(op.kind, kElementwise) ? kPassesThrough : kChangesShape;
}

class Propagator {
 public:
  Propagator(const Function& function, AnnotationReader& reader, const AxisTable& table,
             const PartitionOptions& options)
      : reader_(reader), table_(table), slot_of_value_(function.value_count(), -1) {
    for (const Value* argument : function.body.arguments) {
      slot_of_value_[argument->id] =
          AddInterface(argument->type, function.argument_attributes, options.open_parameters, argument->index);
    }
    AddRegion(function.body);
    for (const Value* result : function.body.results) {
      results_.push_back(AddInterface(result->type, function.result_attributes, options.open_results, results_.size()));
      AddLink(ElementwiseRule(result->type, 2), {SlotOf(result), results_.back()}, kPassesThrough);
    }
  }

  Shardings Run() {
    while (true) {
      auto* const queue = std::ranges::find_if(queues_, [](const auto& waiting) { return !waiting.empty(); });
      if (queue == queues_.end()) break;
      Link& link = links_[queue->front()];
      queue->pop_front();
      link.is_queued = false;
      Spread(link);
    }
    for (const auto& [slot, given] : interface_) {
      for (size_t dim = 0; dim < given.dims.size(); ++dim) {
        Axes& axes = slots_[slot].annotation.sharding.dims[dim];
        axes = Concatenated(given.dims[dim], reader_.NameablePrefix(Without(axes, given.dims[dim])));
      }
    }
    Shardings shardings = {.values = ShardingsOf(slot_of_value_), .results = ShardingsOf(results_)};
    for (const auto& [op, slots] : manual_operands_) shardings.manual_operands[op] = ShardingsOf(slots);
    return shardings;
  }

 private:
  // A sharding that is being worked out. The values that a loop carries share one.
  struct Slot {
    Annotation annotation;
    const Type* type;
    Axes manual;               // Of the manual computations around it.
    bool must_divide = false;  // Callers hold no padding.
    Dims links;
  };

  struct Link {
    Rule rule;
    Dims slots;
    Urgency urgency;
    bool is_queued = true;
  };

  int64_t SlotOf(const Value* value) const { return slot_of_value_[value->id]; }

  std::vector<Sharding> ShardingsOf(std::span<const int64_t> slots) const {
    std::vector<Sharding> shardings;
    for (const int64_t slot : slots) shardings.push_back(slot < 0 ? Sharding() : slots_[slot].annotation.sharding);
    return shardings;
  }

  int64_t AddSlot(const Type& type, std::optional<Annotation> given) {
    if (!type.is_static()) {
      throw Unimplemented("a value of type {} cannot be sharded", type)
          .WithAdvice("Give the arguments, so that the program can be compiled for their shapes.");
    }
    Annotation annotation = given ? *std::move(given) : Annotation::Open(type);
    // Inside a manual computation, each device's share is a value of its own.
    for (Axes& axes : annotation.sharding.dims) axes = Without(axes, manual_);
    annotation.sharding.partial = Without(annotation.sharding.partial, manual_);
    if (!table_.AreIndependent(Concatenated(annotation.sharding.UsedAxes(), manual_))) {
      annotation = Annotation::Closed(type);
    }
    slots_.push_back({std::move(annotation), &type, manual_});
    return std::ssize(slots_) - 1;
  }

  int64_t AddInterface(const Type& type, const std::vector<Attributes>& attributes, const std::vector<bool>& is_open,
                       size_t index) {
    std::optional<Annotation> given;
    if (index < attributes.size()) given = reader_.OfInterface(attributes[index], type);
    if (!given && index < is_open.size() && !is_open[index]) given = Annotation::Closed(type);
    const int64_t slot = AddSlot(type, std::move(given));
    slots_[slot].must_divide = true;
    for (int dim = 0; dim < type.rank(); ++dim) {
      Axes& axes = slots_[slot].annotation.sharding.dims[dim];
      while (type.dim(dim) % table_.Size(axes) != 0) axes.pop_back();
    }
    interface_.emplace_back(slot, slots_[slot].annotation.sharding);
    return slot;
  }

  void AddLink(Rule rule, Dims slots, Urgency urgency) {
    if (rule.factors.empty()) return;
    for (const int64_t slot : slots) slots_[slot].links.push_back(std::ssize(links_));
    queues_[urgency].push_back(links_.size());
    links_.push_back({std::move(rule), std::move(slots), urgency});
  }

  void AddRegion(const Region& region) {
    for (const Op* op : region.ops) {
      try {
        for (const Value* result : op->results) {
          slot_of_value_[result->id] = AddSlot(result->type, reader_.OfResult(*op, result->index));
        }
      } catch (const Error& error) {
        throw error.WithContext(op->name()).WithContext(ToString(op->location));
      }
      AddOp(*op);
    }
  }

  void AddOp(const Op& op) {
    if (op.kind == kWhile || op.kind == kCase || op.kind == kIf) return AddControlFlow(op);
    if (op.kind == kManualComputation) return AddManualComputation(op);
    Dims slots;
    for (const Value* operand : op.operands) slots.push_back(SlotOf(operand));
    for (const Value* result : op.results) slots.push_back(SlotOf(result));
    AddLink(RuleOf(op), std::move(slots), UrgencyOf(op));
  }

  void AddControlFlow(const Op& op) {
    for (const Region& region : op.regions) {
      for (const Value* argument : region.arguments) slot_of_value_[argument->id] = SlotOf(op.results[argument->index]);
      AddRegion(region);
    }
    for (const Value* result : op.results) {
      Dims slots;
      if (op.kind == kWhile) slots.push_back(SlotOf(op.operands[result->index]));
      for (const Region& region : std::span(op.regions).subspan(op.kind == kWhile ? 1 : 0)) {
        slots.push_back(SlotOf(region.results[result->index]));
      }
      // A sum that is still to be added up stays so, if it does on every path.
      Sharding& sharding = slots_[SlotOf(result)].annotation.sharding;
      const Axes& partial = slots_[slots.back()].annotation.sharding.partial;
      const auto agrees = [&](int64_t slot) { return slots_[slot].annotation.sharding.partial == partial; };
      if (sharding.UsedAxes().empty() && std::ranges::all_of(slots, agrees)) sharding.partial = partial;
      slots.push_back(SlotOf(result));
      AddLink(ElementwiseRule(result->type, slots.size()), slots, kPassesThrough);
    }
  }

  void AddManualComputation(const Op& op) {
    const Region& body = op.regions[0];
    const Axes taken_over = reader_.ManualAxes(op);
    Dims entering;
    for (const Attribute& sharding : *op.attributes.Find("in_shardings")->As<Attribute::List>()) {
      const Value* operand = op.operands[entering.size()];
      entering.push_back(AddSlot(operand->type, reader_.FromShardy(*sharding.As<Attributes>(), operand->type)));
      AddLink(ElementwiseRule(operand->type, 2), {SlotOf(operand), entering.back()}, kPassesThrough);
    }

    const Axes outer = std::exchange(manual_, Concatenated(manual_, Without(taken_over, manual_)));
    const auto share_of = [&](int64_t slot) {
      Annotation& whole = slots_[slot].annotation;
      whole.banned = Concatenated(whole.banned, taken_over);
      return whole;
    };
    for (const Value* argument : body.arguments) {
      const int64_t whole = entering[argument->index];
      slot_of_value_[argument->id] = AddSlot(argument->type, share_of(whole));
      AddLink(ShareRule(*slots_[whole].type, argument->type), {whole, SlotOf(argument)}, kPassesThrough);
    }
    AddRegion(body);
    for (const Value* result : op.results) {
      const Value* share = body.results[result->index];
      share_of(SlotOf(result));
      AddLink(ShareRule(result->type, share->type), {SlotOf(result), SlotOf(share)}, kPassesThrough);
    }
    manual_ = outer;
    manual_operands_[&op] = std::move(entering);
  }

  // What a factor is to be split by, and the size of the largest tensor that says so.
  struct Proposal {
    Axes axes;
    int64_t weight = 0;
  };

  // The longest list of axes wins over its prefixes. Between lists that conflict, that of the larger tensor wins.
  std::vector<Proposal> Propose(const Link& link) const {
    std::vector<Proposal> proposals(link.rule.factors.size());
    for (size_t tensor = 0; tensor < link.slots.size(); ++tensor) {
      const Slot& slot = slots_[link.slots[tensor]];
      const std::vector<Axes> by_factor = link.rule.AxesByFactor(tensor, slot.annotation.sharding, table_);
      for (size_t factor = 0; factor < by_factor.size(); ++factor) {
        Proposal& best = proposals[factor];
        const Proposal offered = {by_factor[factor], slot.type->element_count()};
        if (offered.axes == best.axes) best.weight = std::max(best.weight, offered.axes.empty() ? 0 : offered.weight);
        if (StartsWith(best.axes, offered.axes)) continue;
        if (StartsWith(offered.axes, best.axes) || offered.weight > best.weight) best = offered;
      }
    }
    return proposals;
  }

  void Spread(const Link& link) {
    const auto is_split = [&](int64_t slot) {
      return std::ranges::any_of(slots_[slot].annotation.sharding.dims, [](const Axes& axes) { return !axes.empty(); });
    };
    if (std::ranges::none_of(link.slots, is_split)) return;
    const std::vector<Proposal> proposals = Propose(link);
    std::vector<Axes> by_factor;
    for (const Proposal& proposal : proposals) by_factor.push_back(proposal.axes);

    for (size_t tensor = 0; tensor < link.slots.size(); ++tensor) {
      const std::vector<Dims>& dimensions = link.rule.tensors[tensor];
      // An axis that two dimensions want goes to the one with the larger tensor behind it.
      Dims order = Sequence(std::ssize(dimensions));
      std::ranges::stable_sort(order, std::greater(), [&](int64_t dim) {
        return dimensions[dim].empty() ? 0 : proposals[dimensions[dim][0]].weight;
      });
      for (const int64_t dim : order) {
        Extend(slots_[link.slots[tensor]], dim, link.rule.AxesOfDimension(dimensions[dim], by_factor, table_));
      }
    }
  }

  // Gives the dimension as many of `axes` as it can take.
  void Extend(Slot& slot, int64_t dim, const Axes& axes) {
    Annotation& annotation = slot.annotation;
    Axes& current = annotation.sharding.dims[dim];
    if (!annotation.is_open[dim] || !StartsWith(axes, current)) return;
    const int64_t size = slot.type->dim(dim);
    for (const int64_t axis : std::span(axes).subspan(current.size())) {
      const int64_t parts = table_.Size(current) * table_.Size({axis});
      const bool fits = parts <= size && (size % parts == 0 || !slot.must_divide);
      const Axes together = Concatenated(Concatenated(annotation.sharding.UsedAxes(), slot.manual), {axis});
      if (!fits || Contains(annotation.banned, axis) || !table_.AreIndependent(together)) return;
      current.push_back(axis);
      for (const int64_t link : slot.links) {
        if (!std::exchange(links_[link].is_queued, true)) queues_[links_[link].urgency].push_back(link);
      }
    }
  }

  AnnotationReader& reader_;
  const AxisTable& table_;
  Axes manual_;
  std::deque<Slot> slots_;
  std::vector<Link> links_;
  std::array<std::deque<size_t>, kUrgencyCount> queues_;
  std::vector<int64_t> slot_of_value_;
  Dims results_;
  std::vector<std::pair<int64_t, Sharding>> interface_;  // The slots of arguments and results, as they were given.
  absl::flat_hash_map<const Op*, Dims> manual_operands_;
};

}  // namespace

Shardings Propagate(const Function& function, AnnotationReader& reader, const AxisTable& table,
                    const PartitionOptions& options) {
  return Propagator(function, reader, table, options).Run();
}

}  // namespace berth::shard
