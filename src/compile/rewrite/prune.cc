#include "compile/rewrite/prune.h"

#include <algorithm>
#include <vector>

#include "compile/core/builder.h"
#include "compile/core/counted_loop.h"
#include "compile/rewrite/components.h"
#include "compile/rewrite/interleave.h"
#include "compile/rewrite/products.h"
#include "compile/rewrite/seams.h"
#include "compile/rewrite/use_counts.h"

namespace berth {
namespace {

using enum OpKind;

constexpr size_t kMaxWaitingUpdates = 16;

class Pruner {
 public:
  Pruner(const Function& source, Function& result, bool simplify)
      : simplify_(simplify),
        builder_(result, simplify),
        uses_(source),
        components_(builder_, source),
        seams_(builder_, uses_),
        copies_(source.value_count()) {
    for (const Value* argument : source.body.arguments) copies_[argument->id] = builder_.Parameter(argument->type);
    CopyOps(source.body);
    result.body.results = CopiesOf(source.body.results);
  }

 private:
  bool IsUsed(const Value* value) const { return uses_[value] > 0; }

  Values CopiesOf(const Values& values) const {
    Values copies;
    for (const Value* value : values) copies.push_back(copies_[value->id]);
    return copies;
  }

  // The positions of the results of a loop or a branch that it still has to compute.
  std::vector<size_t> KeptResults(const Op& op) const {
    std::vector<size_t> kept;
    for (size_t i = 0; i < op.results.size(); ++i) {
      if (IsUsed(op.results[i]) && !uses_.IsInvariant(op.results[i])) kept.push_back(i);
    }
    return kept;
  }

  Values CopiesAt(const Values& values, const std::vector<size_t>& positions) const {
    Values copies;
    for (const size_t i : positions) copies.push_back(copies_[values[i]->id]);
    return copies;
  }

  void SetCopiesAt(const Values& values, const std::vector<size_t>& positions, const Values& copies) {
    for (size_t i = 0; i < positions.size(); ++i) copies_[values[positions[i]]->id] = copies[i];
  }

  // An update waits until its result is needed. Other readers of the old array then come before it, and it can work
  // in place.
  void CopyOps(const Region& region) {
    std::vector<const Op*> waiting;
    for (const Op* op : region.ops) {
      if (!HasEffect(*op) && std::ranges::none_of(op->results, [&](const Value* value) { return IsUsed(value); })) {
        continue;
      }
      const bool needs_all = !op->regions.empty() || waiting.size() == kMaxWaitingUpdates;
      std::erase_if(waiting, [&](const Op* update) {
        const bool is_needed = needs_all || std::ranges::count(op->operands, update->result()) != 0;
        if (is_needed) CopyOp(*update);
        return is_needed;
      });
      op->kind == kPut&& uses_[op->operands[0]] > 1 ? waiting.push_back(op) : CopyOp(*op);
    }
    for (const Op* update : waiting) CopyOp(*update);
  }

  void CopyOp(const Op& op) {
    builder_.set_location(op.location);
    if (op.kind == kWhile) return CopyLoop(op);
    if (op.kind == kCase) return CopyBranches(op);
    const Values results = Rewritten(op, CopiesOf(op.operands));
    for (size_t i = 0; i < results.size(); ++i) copies_[op.results[i]->id] = results[i];
  }

  Values Rewritten(const Op& op, const Values& operands) {
    if (simplify_) {
      for (const auto rewrite : {WriteProductTransposed, AccumulateProduct, TransposeWeightsOnce, TransposeMatrixOnce,
                                 PackSmallerFactor, Interleave}) {
        if (Value* rewritten = rewrite(builder_, uses_, op, operands)) return {rewritten};
      }
      if (Value* rewritten = components_.Rewrite(op, operands)) return {rewritten};
      if (Value* rewritten = seams_.Rewrite(op, operands)) return {rewritten};
    }
    return builder_.Rebuild(op, operands);
  }

  void CopyLoop(const Op& loop) {
    const std::vector<size_t> kept = KeptResults(loop);
    for (size_t i = 0; i < loop.operands.size(); ++i) {
      Value* initial = copies_[loop.operands[i]->id];
      copies_[loop.results[i]->id] = initial;
      for (const Region& region : loop.regions) copies_[region.arguments[i]->id] = initial;
    }
    if (kept.empty() && !HasEffect(loop)) return;
    const auto count_of = [&](size_t i) {
      return simplify_ ? components_.CarriedCount(loop.regions[1].arguments[i]) : 1;
    };
    const auto carry = [&](const Values& values) {
      Values carried;
      for (const size_t i : kept) {
        std::ranges::copy(components_.Split(copies_[values[i]->id], count_of(i)), std::back_inserter(carried));
      }
      return carried;
    };
    const auto receive = [&](const Values& values, std::span<Value* const> carried) {
      for (const size_t i : kept) {
        copies_[values[i]->id] = components_.Join(carried.first(count_of(i)));
        carried = carried.subspan(count_of(i));
      }
    };
    const auto condition = [&](const Values& carried) {
      receive(loop.regions[0].arguments, carried);
      CopyOps(loop.regions[0]);
      return CopiesOf(loop.regions[0].results);
    };
    const auto body = [&](const Values& carried) {
      receive(loop.regions[1].arguments, carried);
      BoundCounters(loop, kept);
      CopyOps(loop.regions[1]);
      return carry(loop.regions[1].results);
    };
    receive(loop.results, builder_.While(carry(loop.operands), condition, body));
  }

  void BoundCounters(const Op& loop, const std::vector<size_t>& kept) {
    const std::optional<CountedLoop> counted = CountedLoop::Of(loop);
    if (!counted) return;
    for (const size_t i : kept) {
      const Value* argument = loop.regions[1].arguments[i];
      if (const std::optional<Counter> counter = counted->CounterOf(argument)) {
        const auto [lowest, highest] = std::minmax({counter->first, counter->At(counted->rounds() - 1)});
        builder_.AssumeRange(copies_[argument->id], {lowest, highest});
      }
    }
  }

  void CopyBranches(const Op& op) {
    const std::vector<size_t> kept = KeptResults(op);
    const auto branch = [&](int i) {
      CopyOps(op.regions[i]);
      return CopiesAt(op.regions[i].results, kept);
    };
    SetCopiesAt(op.results, kept,
                builder_.Case(copies_[op.operands[0]->id], static_cast<int>(op.regions.size()), branch));
  }

  const bool simplify_;
  Builder builder_;
  const UseCounts uses_;
  ComponentSplitter components_;
  SeamCutter seams_;
  std::vector<Value*> copies_;
};

}  // namespace

Function Prune(const Function& function, bool simplify) {
  Function result;
  const Pruner pruner(function, result, simplify);
  return result;
}

}  // namespace berth
