#include "compile/prune.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "compile/core/builder.h"
#include "compile/core/core_ops.h"

namespace berth {
namespace {

using enum OpKind;

class Pruner {
 public:
  Pruner(const Function& source, Function& result, bool simplify)
      : builder_(result, simplify),
        use_counts_(source.value_count()),
        owners_(source.value_count()),
        is_invariant_(source.value_count()),
        copies_(source.value_count()) {
    Survey(source.body);
    for (const Value* value : source.body.results) Use(value);
    while (!pending_.empty()) {
      const Value* value = pending_.back();
      pending_.pop_back();
      UseSourcesOf(value);
    }
    for (const Value* argument : source.body.arguments) copies_[argument->id] = builder_.Parameter(argument->type);
    CopyOps(source.body);
    result.body.results = CopiesOf(source.body.results);
  }

 private:
  // Notes which loop owns each argument and which carries never change, and starts from the ops with effects.
  void Survey(const Region& region) {
    for (const Op* op : region.ops) {
      for (const Region& inner : op->regions) {
        for (const Value* argument : inner.arguments) owners_[argument->id] = op;
        Survey(inner);
      }
      if (op->kind == kWhile) {
        const Region& body = op->regions[1];
        for (size_t i = 0; i < op->results.size(); ++i) {
          is_invariant_[op->results[i]->id] = ThroughLoops(body.results[i]) == body.arguments[i];
        }
      }
      if (HasEffect(*op)) UseInputsOf(*op);
    }
  }

  const Value* ThroughLoops(const Value* value) const {
    while (is_invariant_[value->id]) value = value->producer->operands[value->index];
    return value;
  }

  void Use(const Value* value) {
    if (use_counts_[value->id]++ == 0) pending_.push_back(value);
  }

  // What `op` needs in order to run at all.
  void UseInputsOf(const Op& op) {
    if (op.kind == kWhile) return Use(op.regions[0].results[0]);
    for (const Value* operand : op.operands) Use(operand);
  }

  // A carry counts as used through the loop's result.
  void UseSourcesOf(const Value* value) {
    if (const Op* loop = owners_[value->id]) return Use(loop->results[value->index]);
    const Op* op = value->producer;
    if (op == nullptr) return;
    UseInputsOf(*op);
    if (op->kind == kWhile) {
      Use(op->operands[value->index]);
      if (!is_invariant_[value->id]) Use(op->regions[1].results[value->index]);
    } else {
      for (const Region& branch : op->regions) Use(branch.results[value->index]);
    }
  }

  bool IsUsed(const Value* value) const { return use_counts_[value->id] > 0; }

  Values CopiesOf(const Values& values) const {
    Values copies;
    for (const Value* value : values) copies.push_back(copies_[value->id]);
    return copies;
  }

  // The positions of the results of a loop or a branch that it still has to compute.
  std::vector<size_t> KeptResults(const Op& op) const {
    std::vector<size_t> kept;
    for (size_t i = 0; i < op.results.size(); ++i) {
      if (IsUsed(op.results[i]) && !is_invariant_[op.results[i]->id]) kept.push_back(i);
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

  void CopyOps(const Region& region) {
    for (const Op* op : region.ops) {
      if (!HasEffect(*op) && std::ranges::none_of(op->results, [&](const Value* value) { return IsUsed(value); })) {
        continue;
      }
      builder_.set_location(op->location);
      if (op->kind == kWhile) {
        CopyLoop(*op);
      } else if (op->kind == kCase) {
        CopyBranches(*op);
      } else if (Value* product = TransposedProduct(*op)) {
        copies_[op->result()->id] = product;
      } else {
        const Values results = builder_.Rebuild(*op, CopiesOf(op->operands));
        for (size_t i = 0; i < results.size(); ++i) copies_[op->results[i]->id] = results[i];
      }
    }
  }

  void CopyLoop(const Op& loop) {
    const std::vector<size_t> kept = KeptResults(loop);
    for (size_t i = 0; i < loop.operands.size(); ++i) {
      Value* initial = copies_[loop.operands[i]->id];
      copies_[loop.results[i]->id] = initial;
      for (const Region& region : loop.regions) copies_[region.arguments[i]->id] = initial;
    }
    if (kept.empty() && !HasEffect(loop)) return;
    const auto condition = [&](const Values& carried) {
      SetCopiesAt(loop.regions[0].arguments, kept, carried);
      CopyOps(loop.regions[0]);
      return CopiesOf(loop.regions[0].results);
    };
    const auto body = [&](const Values& carried) {
      SetCopiesAt(loop.regions[1].arguments, kept, carried);
      CopyOps(loop.regions[1]);
      return CopiesAt(loop.regions[1].results, kept);
    };
    SetCopiesAt(loop.results, kept, builder_.While(CopiesAt(loop.operands, kept), condition, body));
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

  // If `view` is the only use of a contraction and permutes its result, that contraction with its axes permuted.
  Value* TransposedProduct(const Op& view) {
    if (view.kind != kView || use_counts_[view.operands[0]->id] != 1 || IsReshape(view)) return nullptr;
    const Op* product = ProducedBy(copies_[view.operands[0]->id], kContract);
    const AffineIndex layout = LayoutOf(view);
    const Dims& dims = view.type().dims();
    if (product == nullptr || Product(dims) != product->type().element_count() ||
        !layout.IsPermutation(dims, Product(dims))) {
      return nullptr;
    }
    const Dims& domain = product->operands[0]->type.dims();
    const Dims summed(domain.begin() + product->type().rank(), domain.end());
    Dims new_domain = dims;
    new_domain.insert(new_domain.end(), summed.begin(), summed.end());
    AffineIndex permuted = AffineIndex::Dense(new_domain);
    permuted.offset = layout.offset * Product(summed);
    for (size_t i = 0; i < dims.size(); ++i) permuted.strides[i] = layout.strides[i] * Product(summed);

    Value* lhs = builder_.View(product->operands[0], new_domain, permuted);
    Value* rhs = builder_.View(product->operands[1], new_domain, permuted);
    if (!HasContiguousRows(lhs, rhs, dims)) return nullptr;
    builder_.set_location(product->location);
    return builder_.Contract(lhs, rhs, static_cast<int>(dims.size()));
  }

  // Whether the result's last dimension is a long one that belongs to one operand, which is what vectors run along.
  static bool HasContiguousRows(Value* lhs, Value* rhs, const Dims& dims) {
    constexpr int64_t kMinRowLength = 16;
    const size_t last = dims.size() - 1;
    return dims[last] >= kMinRowLength &&
           (AsStrided(lhs).layout.strides[last] == 0) != (AsStrided(rhs).layout.strides[last] == 0);
  }

  Builder builder_;
  std::vector<int> use_counts_;
  std::vector<const Op*> owners_;
  std::vector<bool> is_invariant_;
  std::vector<const Value*> pending_;
  std::vector<Value*> copies_;
};

}  // namespace

Function Prune(const Function& function, bool simplify) {
  Function result;
  const Pruner pruner(function, result, simplify);
  return result;
}

}  // namespace berth
