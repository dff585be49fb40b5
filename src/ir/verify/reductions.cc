// The rules for ops that apply a region to elements, and for batch normalisation.
#include "ir/verify/checks.h"

namespace berth::verify {
namespace {

// The operands are the inputs, then an initial value for each. Returns the inputs' shape.
Dims CheckInputsAndReducer(const Op& op) {
  const size_t count = op.results.size();
  RequireAtLeast("the number of results", std::ssize(op.results), 1);
  RequireCount("operands", op.operands.size(), 2 * count);
  const std::span<Value* const> inputs = std::span(op.operands).first(count);
  const std::span<Value* const> initial_values = std::span(op.operands).last(count);
  for (const Value* initial : initial_values) RequireRank("each initial value", initial->type, 0);
  RequireReducer(op.regions[0], inputs);
  RequireReducer(op.regions[0], initial_values);
  return CommonShape("the inputs", inputs);
}

void RequireReducedResults(const Op& op, const Dims& shape) {
  for (size_t i = 0; i < op.results.size(); ++i) {
    RequireShapeAndElementOf("each result", Result(op, i), shape, op.regions[0].results[i]->type);
  }
}

void Reduce(const Op& op) {
  const Dims shape = CheckInputsAndReducer(op);
  RequireReducedResults(op, SizesExcept(shape, DimensionsAttribute(op, "dimensions", std::ssize(shape))));
}

Dims WindowCounts(const Op& op, const Dims& shape, const Dims& input_dilations, const Dims& dilations) {
  const Dims& sizes = SizesAttribute(op, "window_dimensions", shape.size(), 1);
  const Dims& strides = SizesAttribute(op, "window_strides", shape.size(), 1);
  const Dims& padding = SizesAttribute(op, "padding", 2 * shape.size());
  Dims counts;
  for (size_t i = 0; i < shape.size(); ++i) {
    const Window window = {sizes[i], strides[i], input_dilations[i], dilations[i], padding[2 * i] + padding[2 * i + 1]};
    counts.push_back(WindowCount(shape[i], window));
  }
  return counts;
}

void ReduceWindow(const Op& op) {
  const Dims shape = CheckInputsAndReducer(op);
  const Dims& input_dilations = SizesAttribute(op, "base_dilations", shape.size(), 1);
  const Dims& dilations = SizesAttribute(op, "window_dilations", shape.size(), 1);
  RequireReducedResults(op, WindowCounts(op, shape, input_dilations, dilations));
}

// The region takes `copies` elements of the first input, then as many of the next.
void RequireElementArguments(const Region& region, std::span<Value* const> inputs, size_t copies) {
  RequireCount("the region's arguments", region.arguments.size(), copies * inputs.size());
  for (size_t i = 0; i < region.arguments.size(); ++i) {
    RequireShapeAndElementOf("the region's argument", region.arguments[i]->type, {}, inputs[i / copies]->type);
  }
}

void SelectAndScatter(const Op& op) {
  const Type& operand = Operand(op, 0);
  const Dims ones(operand.rank(), 1);
  RequireShapeAndElementOf("the source", Operand(op, 1), WindowCounts(op, operand.dims(), ones, ones), operand);
  RequireShapeAndElementOf("the initial value", Operand(op, 2), {}, operand);
  RequireElementArguments(op.regions[0], std::span(op.operands).first(1), 2);
  RequirePredicate("the select region", op.regions[0]);
  RequireReducer(op.regions[1], std::span(op.operands).first(1));
  RequireShapeAndElementOf("the result", op.type(), operand.dims(), op.regions[1].results[0]->type);
}

void Sort(const Op& op) {
  RequireAtLeast("the number of operands", std::ssize(op.operands), 1);
  DimensionAttribute(op, "dimension", std::ssize(CommonShape("the operands", op.operands)));
  RequireSameTypes("results", op.results, op.operands);
  RequireElementArguments(op.regions[0], op.operands, 2);
  RequirePredicate("the comparator", op.regions[0]);
}

void Map(const Op& op) {
  RequireAtLeast("the number of operands", std::ssize(op.operands), 1);
  const Dims shape = CommonShape("the operands", op.operands);
  RequireCount("dimensions", DimensionsAttribute(op, "dimensions", std::ssize(shape)).size(), shape.size());
  const Region& region = op.regions[0];
  RequireElementArguments(region, op.operands, 1);
  RequireCount("the region's results", region.results.size(), 1);
  RequireRank("the region's result", region.results[0]->type, 0);
  RequireShapeAndElementOf("the result", op.type(), shape, region.results[0]->type);
}

// Each operand and result is either like the first operand or has one element for each feature.
void BatchNorm(const Op& op) {
  const Type& operand = Operand(op, 0);
  RequireKind("the operand", operand, kFloats);
  const Dims features = {operand.dim(DimensionAttribute(op, "feature_index", operand.rank()))};
  for (size_t i = 1; i < op.operands.size(); ++i) {
    const bool is_gradient = op.kind == OpKind::kBatchNormGrad && i + 1 == op.operands.size();
    RequireShapeAndElementOf(is_gradient ? "the gradient" : "each scale, offset, mean and variance", Operand(op, i),
                             is_gradient ? operand.dims() : features, operand);
  }
  for (size_t i = 0; i < op.results.size(); ++i) {
    RequireShapeAndElementOf("each result", Result(op, i), i == 0 ? operand.dims() : features, operand);
  }
}

using enum OpKind;
constexpr Rule kRules[] = {
    {kBatchNormGrad, BatchNorm}, {kBatchNormInference, BatchNorm}, {kBatchNormTraining, BatchNorm},       {kMap, Map},
    {kReduce, Reduce},           {kReduceWindow, ReduceWindow},    {kSelectAndScatter, SelectAndScatter}, {kSort, Sort},
};

}  // namespace

std::span<const Rule> ReductionRules() { return kRules; }

}  // namespace berth::verify
