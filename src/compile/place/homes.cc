#include "compile/place/homes.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/error.h"
#include "compile/core/builder.h"
#include "compile/core/core_ops.h"
#include "compile/rewrite/use_counts.h"

namespace berth::place {
namespace {

using enum OpKind;
using OpSet = absl::flat_hash_set<const Op*>;

class Chooser {
 public:
  Chooser(Function& function, const Pins& pins, const std::vector<bool>& is_host)
      : function_(function), pins_(pins), is_host_(is_host), uses_(function) {
    homes_.values.resize(function.value_count(), Homes::kAnywhere);
    Choose(function.body);
    RegroupSums(function.body);
  }

  Homes Take() { return std::move(homes_); }

 private:
  int Pinned(const Op* op, int otherwise) const {
    const auto pin = op == nullptr ? pins_.end() : pins_.find(op->location.get());
    return pin == pins_.end() ? otherwise : pin->second;
  }

  int NearOperands(const Op& op) const {
    int home = 0;
    int64_t largest = -1;
    for (const Value* operand : op.operands) {
      const Value* source = SourceOf(operand, homes_);
      if (homes_[source] == Homes::kAnywhere || source->type.byte_size() <= largest) continue;
      home = homes_[source];
      largest = source->type.byte_size();
    }
    return home;
  }

  int HomeFor(const Op& op) const {
    if (op.kind == kConstant || op.kind == kIota) return Homes::kAnywhere;
    // A slice is cut before it is sent, and any other view is made after.
    if (op.kind == kView) {
      const Value* source = SourceOf(op.operands[0], homes_);
      return op.type().element_count() < source->type.element_count() ? homes_[source] : Homes::kAnywhere;
    }
    const int home = Pinned(&op, NearOperands(op));
    // All effects happen on one device, which keeps them in order.
    if (op.kind != kCustomCall || (is_host_[home] && !HasEffect(op))) return home;
    const auto host = std::ranges::find(is_host_, true);
    if (host == is_host_.end()) {
      throw FailedPrecondition("{}: the op needs the host, and none of the devices is a CPU", ToString(op.location))
          .WithAdvice("Add a CPU device to those that the model runs on.");
    }
    return static_cast<int>(host - is_host_.begin());
  }

  void Choose(const Region& region) {
    for (const Op* op : region.ops) {
      const int home = HomeFor(*op);
      homes_.ops[op] = home;
      for (const Value* result : op->results) {
        // What a loop carries stays where its next value is made.
        const Op* maker = op->kind == kWhile ? op->regions[1].results[result->index]->producer : nullptr;
        homes_.values[result->id] = Pinned(maker, home);
      }
      for (const Region& inner : op->regions) {
        for (const Value* argument : inner.arguments)
          homes_.values[argument->id] = homes_[op->results[argument->index]];
        Choose(inner);
      }
    }
  }

  Value* AddUp(const Values& terms, int home, const Op& like, std::vector<Op*>& added) {
    Value* total = terms[0];
    for (Value* term : std::span(terms).subspan(1)) {
      Op* sum = added.emplace_back(function_.NewOp(kAdd, {total, term}, {&like.type(), 1}, {}, like.location));
      homes_.ops[sum] = home;
      homes_.values.push_back(home);
      total = sum->result();
    }
    return total;
  }

  // Takes the sums that only feed `root` out of `unseen`. If it regroups their terms, it puts them into `dropped`, and
  // returns the ops that go in front of `root` in their place.
  std::vector<Op*> RegroupSum(Op& root, OpSet& unseen, OpSet& dropped) {
    const int home = homes_.ops[&root];
    std::vector<const Op*> inner_sums;
    std::map<int, Values> terms_by_home;
    for (Values waiting = {root.operands[1], root.operands[0]}; !waiting.empty();) {
      Value* term = waiting.back();
      waiting.pop_back();
      const Op* sum = ProducedBy(term, kAdd);
      if (sum != nullptr && uses_[term] == 1 && homes_[term] == home && unseen.erase(sum) == 1) {
        inner_sums.push_back(sum);
        waiting.insert(waiting.end(), sum->operands.rbegin(), sum->operands.rend());
      } else {
        terms_by_home[homes_[term] == Homes::kAnywhere ? home : homes_[term]].push_back(term);
      }
    }
    const auto sends_several = [&](const auto& entry) { return entry.first != home && entry.second.size() > 1; };
    if (std::ranges::none_of(terms_by_home, sends_several)) return {};

    dropped.insert(inner_sums.begin(), inner_sums.end());
    std::vector<Op*> added;
    Values totals;
    for (const auto& [device, terms] : terms_by_home) totals.push_back(AddUp(terms, device, root, added));
    AddUp(totals, home, root, added);
    // The root takes the place of the last addition, so that its users need not change.
    const Op* last = added.back();
    added.pop_back();
    root.operands = last->operands;
    homes_.ops[&root] = homes_.values[root.result()->id] = homes_[last->result()];
    return added;
  }

  void RegroupSums(Region& region) {
    OpSet unseen(region.ops.begin(), region.ops.end());
    OpSet dropped;
    std::vector<Op*> reversed;
    for (Op* op : std::views::reverse(region.ops)) {
      if (dropped.contains(op)) continue;
      reversed.push_back(op);
      for (Region& inner : op->regions) RegroupSums(inner);
      if (unseen.erase(op) == 0 || op->kind != kAdd) continue;
      const std::vector<Op*> added = RegroupSum(*op, unseen, dropped);
      reversed.insert(reversed.end(), added.rbegin(), added.rend());
    }
    region.ops.assign(reversed.rbegin(), reversed.rend());
  }

  Function& function_;
  const Pins& pins_;
  const std::vector<bool>& is_host_;
  const UseCounts uses_;
  Homes homes_;
};

}  // namespace

Homes ChooseHomes(Function& function, const Pins& pins, const std::vector<bool>& is_host) {
  return Chooser(function, pins, is_host).Take();
}

const Value* SourceOf(const Value* value, const Homes& homes) {
  while (ProducedBy(value, kView) != nullptr && homes[value] == Homes::kAnywhere) value = value->producer->operands[0];
  return value;
}

}  // namespace berth::place
