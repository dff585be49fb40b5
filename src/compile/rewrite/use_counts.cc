#include "compile/rewrite/use_counts.h"

#include "compile/core/builder.h"

namespace berth {

UseCounts::UseCounts(const Function& function)
    : counts_(function.value_count()), owners_(function.value_count()), is_invariant_(function.value_count()) {
  Survey(function.body);
  for (const Value* value : function.body.results) Use(value);
  while (!pending_.empty()) {
    const Value* value = pending_.back();
    pending_.pop_back();
    UseSourcesOf(value);
  }
}

void UseCounts::Survey(const Region& region) {
  for (const Op* op : region.ops) {
    for (const Region& inner : op->regions) {
      for (const Value* argument : inner.arguments) owners_[argument->id] = op;
      Survey(inner);
    }
    if (op->kind == OpKind::kWhile) {
      const Region& body = op->regions[1];
      for (size_t i = 0; i < op->results.size(); ++i) {
        const Value* next = body.results[i];
        while (IsInvariant(next)) next = next->producer->operands[next->index];
        is_invariant_[op->results[i]->id] = next == body.arguments[i];
      }
    }
    if (HasEffect(*op)) UseInputsOf(*op);
  }
}

void UseCounts::Use(const Value* value) {
  if (counts_[value->id]++ == 0) pending_.push_back(value);
}

// What `op` needs in order to run at all.
void UseCounts::UseInputsOf(const Op& op) {
  if (op.kind == OpKind::kWhile) return Use(op.regions[0].results[0]);
  for (const Value* operand : op.operands) Use(operand);
}

// A carry counts as used through the loop's result.
void UseCounts::UseSourcesOf(const Value* value) {
  if (const Op* loop = owners_[value->id]) return Use(loop->results[value->index]);
  const Op* op = value->producer;
  if (op == nullptr) return;
  UseInputsOf(*op);
  if (op->kind == OpKind::kWhile) {
    Use(op->operands[value->index]);
    if (!IsInvariant(value)) Use(op->regions[1].results[value->index]);
  } else {
    for (const Region& branch : op->regions) Use(branch.results[value->index]);
  }
}

}  // namespace berth
