#include "compile/flatten.h"

#include <algorithm>
#include <ranges>

#include "compile/core/builder.h"
#include "compile/lower/custom_call.h"

namespace berth {
namespace {

using enum OpKind;

// Lowering has a quicker way than the decomposition for these, and knows them as ops of CHLO too.
bool IsKnownToLowering(const Op& composite) {
  const std::string& name = composite.attributes.String("name");
  const bool has_count = composite.attributes.Dictionary("composite_attributes").Find("k") != nullptr;
  return composite.operands.size() == 1 && (name == "chlo.erf" || (name == "chlo.top_k" && has_count));
}

class Flattener {
 public:
  Flattener(const Module& module, Module& flat) : module_(module), flat_(flat) {}

  void AddFunction(const Function& source, const std::string& name) {
    const auto [entry, is_new] = flat_.functions.try_emplace(name);
    if (!is_new) return;
    Function& function = entry->second;
    function.name = name;
    function.argument_attributes = source.argument_attributes;
    function.result_attributes = source.result_attributes;
    function.argument_names = source.argument_names;
    Call call = {.function = function, .copier = Copier(source, function)};
    function.body = InlineRegion(source.body, call);
  }

 private:
  // One call of a function. Its ops take the caller's line and device where they have none of their own.
  struct Call {
    Function& function;
    Copier copier;
    Location location;
    const Attribute* device = nullptr;
  };

  Region InlineRegion(const Region& source, Call& call) {
    Region region;
    for (const Value* argument : source.arguments) call.function.AddArgument(region, argument->type);
    region.results = InlineOps(source, region.arguments, region, call);
    return region;
  }

  Values InlineOps(const Region& source, const Values& arguments, Region& into, Call& call) {
    call.copier.SetCopies(source.arguments, arguments);
    for (const Op* op : source.ops) call.copier.SetCopies(op->results, InlineOp(*op, into, call));
    return call.copier.CopiesOf(source.results);
  }

  Values InlineOp(const Op& op, Region& into, Call& call) {
    Values operands = call.copier.CopiesOf(op.operands);
    if (op.kind == kOptimizationBarrier) return operands;
    const bool has_line = op.location && !op.location->file.empty();
    const Location& location = has_line || !call.location ? op.location : call.location;
    const Attribute* own_device = op.attributes.Find(kDeviceAttribute);
    const Attribute* device = own_device != nullptr ? own_device : call.device;

    if (op.kind == kCall || (op.kind == kComposite && !IsKnownToLowering(op))) {
      const Function& callee = module_.function(op.attributes.String(op.kind == kCall ? "callee" : "decomposition"));
      Call inner = {call.function, Copier(callee, call.function), location, device};
      return InlineOps(callee.body, operands, into, inner);
    }

    Op* copy = call.function.NewOp(op.kind, std::move(operands), TypesOf(op.results), op.attributes, location);
    if (op.kind == kComposite) {
      copy->kind = kForeign;
      copy->attributes = op.attributes.Dictionary("composite_attributes");
      copy->attributes.Set("op_name", op.attributes.String("name"));
    } else {
      for (const Region& region : op.regions) copy->regions.push_back(InlineRegion(region, call));
    }
    if (device != nullptr) copy->attributes.Set(kDeviceAttribute, *device);
    for (const Attribute& name : ListOrNothing(op.attributes, "called_computations")) {
      AddFunction(module_.function(*name.As<std::string>()), *name.As<std::string>());
    }
    into.ops.push_back(copy);
    return copy->results;
  }

  const Module& module_;
  Module& flat_;
};

bool IsCollective(OpKind kind) {
  return kind == kAllGather || kind == kAllReduce || kind == kAllToAll || kind == kCollectiveBroadcast ||
         kind == kCollectivePermute || kind == kCollectiveReduce || kind == kReduceScatter;
}

bool MustRun(const Op& op) {
  if (op.kind == kForeign && op.name().starts_with("chlo.")) return false;
  if (HasEffect(op) && !IsCollective(op.kind)) return true;
  return std::ranges::any_of(op.regions, [](const Region& region) {
    return std::ranges::any_of(region.ops, [](const Op* inner) { return MustRun(*inner); });
  });
}

void DropUnusedOps(Region& region, std::vector<bool>& is_used) {
  for (const Value* result : region.results) is_used[result->id] = true;
  std::vector<Op*> kept;
  for (Op* op : std::views::reverse(region.ops)) {
    if (std::ranges::none_of(op->results, [&](const Value* result) { return is_used[result->id]; }) && !MustRun(*op)) {
      continue;
    }
    for (Region& inner : op->regions) DropUnusedOps(inner, is_used);
    for (const Value* operand : op->operands) is_used[operand->id] = true;
    kept.push_back(op);
  }
  region.ops.assign(kept.rbegin(), kept.rend());
}

}  // namespace

Values Copier::CopiesOf(const Values& values) const {
  Values copies;
  for (const Value* value : values) copies.push_back(copies_[value->id]);
  return copies;
}

void Copier::SetCopies(const Values& values, const Values& copies) {
  for (size_t i = 0; i < values.size(); ++i) copies_[values[i]->id] = copies[i];
}

Op* Copier::CopyOp(const Op& op, Region& into) {
  Op* copy = to_.NewOp(op.kind, CopiesOf(op.operands), TypesOf(op.results), op.attributes, op.location);
  for (const Region& region : op.regions) copy->regions.push_back(CopyRegion(region));
  SetCopies(op.results, copy->results);
  into.ops.push_back(copy);
  return copy;
}

Region Copier::CopyRegion(const Region& region) {
  Region copy;
  for (const Value* argument : region.arguments) copies_[argument->id] = to_.AddArgument(copy, argument->type);
  for (const Op* op : region.ops) CopyOp(*op, copy);
  copy.results = CopiesOf(region.results);
  return copy;
}

Function CopyOf(const Function& function) {
  Function copy;
  copy.name = function.name;
  copy.body = Copier(function, copy).CopyRegion(function.body);
  return copy;
}

Module Flatten(const Module& module) {
  Module flat = {.name = module.name.empty() ? module.entry().name : module.name,
                 .attributes = module.attributes,
                 .meshes = module.meshes};
  Flattener(module, flat).AddFunction(module.entry(), "main");
  return flat;
}

std::vector<std::string> ArgumentNames(const Function& function) {
  std::vector<std::string> names = function.argument_names;
  names.resize(function.body.arguments.size());
  int position = 0;  // Tokens are not passed, so they take no number.
  for (const Value* argument : function.body.arguments) {
    if (argument->type.kind() == Type::Kind::kToken) continue;
    if (names[argument->index].empty()) names[argument->index] = fmt::format("arr_{}", position);
    ++position;
  }
  return names;
}

void DropUnusedOps(Function& function) {
  std::vector<bool> is_used(function.value_count());
  DropUnusedOps(function.body, is_used);
}

}  // namespace berth
