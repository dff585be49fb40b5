#include "import/tensorflow/translate/function_slice.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace berth::tensorflow {
namespace {

class UseFinder {
 public:
  UseFinder(absl::FunctionRef<void(const Value*)> visit_value, absl::FunctionRef<void(const Op&)> visit_op)
      : visit_value_(visit_value), visit_op_(visit_op) {}

  void Search(const Op& op) {
    Use(op.operands);
    for (const Region& region : op.regions) {
      inside_.insert(region.arguments.begin(), region.arguments.end());
      for (const Op* inner : region.ops) {
        visit_op_(*inner);
        Search(*inner);
        inside_.insert(inner->results.begin(), inner->results.end());
      }
      Use(region.results);
    }
  }

 private:
  void Use(const Values& values) {
    for (const Value* value : values) {
      if (inside_.empty() || !inside_.contains(value)) visit_value_(value);
    }
  }

  absl::FunctionRef<void(const Value*)> visit_value_;
  absl::FunctionRef<void(const Op&)> visit_op_;
  absl::flat_hash_set<const Value*> inside_;
};

class Copier {
 public:
  explicit Copier(Function& function) : function_(function) {}

  void AddArgument(const Value* original, Region& region) {
    copies_[original] = function_.AddArgument(region, original->type);
  }

  void AddConstant(const Value* original, const Literal& literal) {
    function_.body.ops.push_back(function_.NewOp(OpKind::kConstant, {}, {&literal.type(), 1}, {{"value", literal}}));
    copies_[original] = function_.body.ops.back()->result();
  }

  void AddOp(const Op& op, Region& region) {
    std::vector<Region> regions(op.regions.size());
    for (size_t i = 0; i < regions.size(); ++i) {
      for (const Value* argument : op.regions[i].arguments) AddArgument(argument, regions[i]);
      for (const Op* inner : op.regions[i].ops) AddOp(*inner, regions[i]);
      regions[i].results = CopiesOf(op.regions[i].results);
    }
    Op* copy = function_.NewOp(op.kind, CopiesOf(op.operands), TypesOf(op.results), op.attributes, op.location);
    copy->regions = std::move(regions);
    region.ops.push_back(copy);
    for (size_t i = 0; i < op.results.size(); ++i) copies_[op.results[i]] = copy->results[i];
  }

  bool Has(const Value* original) const { return copies_.contains(original); }
  Value* CopyOf(const Value* original) const { return copies_.at(original); }

 private:
  Values CopiesOf(const Values& originals) const {
    Values copies;
    for (const Value* original : originals) copies.push_back(CopyOf(original));
    return copies;
  }

  Function& function_;
  absl::flat_hash_map<const Value*, Value*> copies_;
};

}  // namespace

void ForEachUse(const Op& op, absl::FunctionRef<void(const Value*)> visit_value,
                absl::FunctionRef<void(const Op&)> visit_inner_op) {
  UseFinder(visit_value, visit_inner_op).Search(op);
}

FunctionSlice SliceFunction(const Value* result, absl::FunctionRef<const Literal*(const Value*)> known) {
  std::vector<const Value*> needed = {result};
  absl::flat_hash_set<const Value*> seen = {result};
  const auto need = [&](const Value* value) {
    if (seen.insert(value).second) needed.push_back(value);
  };
  for (size_t searched = 0; searched < needed.size();) {
    const Value* value = needed[searched++];
    if (value->producer != nullptr && known(value) == nullptr) ForEachUse(*value->producer, need, [](const Op&) {});
  }

  // Values are numbered as they are made, so each comes after those that it needs.
  std::ranges::sort(needed, {}, &Value::id);
  FunctionSlice slice;
  Copier copier(slice.function);
  for (const Value* value : needed) {
    if (const Literal* literal = known(value)) {
      copier.AddConstant(value, *literal);
    } else if (value->producer == nullptr) {
      copier.AddArgument(value, slice.function.body);
      slice.arguments.push_back(value);
    } else if (!copier.Has(value)) {
      copier.AddOp(*value->producer, slice.function.body);
    }
  }
  slice.function.body.results = {copier.CopyOf(result)};
  return slice;
}

}  // namespace berth::tensorflow
