// Applying a region that is written for scalars, such as the body of a reduction, to whole tensors.
#include "compile/lower/lowering.h"

namespace berth {
namespace {

using enum OpKind;

bool IsScalar(const Value* value) { return value->type.rank() == 0; }

bool IsElementwiseOp(const Module& module, const Op& op) {
  if (!IsOnScalars(op)) return false;
  switch (op.kind) {
    case kCall:
      return IsElementwise(module, module.function(op.attributes.String("callee")).body);
    case kComposite:
      return IsElementwise(module, module.function(op.attributes.String("decomposition")).body);
    case kForeign:
      return op.name().starts_with("chlo.");
    case kBroadcastInDim:
    case kConstant:
    case kGetTupleElement:
    case kOptimizationBarrier:
    case kReshape:
    case kShardingConstraint:
    case kTuple:
      return true;
    default:
      return HasTrait(op.kind, kElementwise);
  }
}

// A loop that runs the region on one element at a time: slow, and good for any region.
Values MapInTurn(Lowering& lowering, const Region& region, const Values& arguments) {
  Builder& builder = lowering.builder();
  const Dims& dims = arguments[0]->type.dims();
  const auto has_more = [&](const Values& carried) { return Values{lowering.Wrap(carried.back()) < Product(dims)}; };
  const auto map_one = [&](const Values& carried) {
    Value* position = carried.back();
    Values elements;
    for (Value* argument : arguments) elements.push_back(builder.Take(argument, position, {}));
    Values next = lowering.LowerRegion(region, elements);
    for (size_t i = 0; i < next.size(); ++i) next[i] = builder.Put(carried[i], position, next[i], {}, std::nullopt, {});
    next.push_back(lowering.Wrap(position) + 1);
    return next;
  };
  Values initial;
  for (const Value* result : region.results) initial.push_back(builder.Zeros(Type(result->type.element(), dims)));
  initial.push_back(builder.Integer(OffsetType(arguments[0]), 0));
  Values results = builder.While(initial, has_more, map_one);
  results.pop_back();
  return results;
}

}  // namespace

bool IsOnScalars(const Op& op) {
  return std::ranges::all_of(op.operands, IsScalar) && std::ranges::all_of(op.results, IsScalar);
}

bool IsElementwise(const Module& module, const Region& region) {
  return std::ranges::all_of(region.ops, [&](const Op* op) { return IsElementwiseOp(module, *op); });
}

Values Lowering::MapRegion(const Region& region, const Values& arguments) {
  const Dims& dims = arguments[0]->type.dims();
  if (!dims.empty() && !IsElementwise(module_, region)) return MapInTurn(*this, region, arguments);
  Values results = LowerRegion(region, arguments);
  for (Value*& result : results) {
    if (result->type.rank() == 0) result = builder_.Broadcast(result, dims);
  }
  return results;
}

}  // namespace berth
