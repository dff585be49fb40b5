#include "compile/shape_dependence.h"

#include <algorithm>
#include <map>

#include "compile/core/builder.h"
#include "compile/core/core_ops.h"

namespace berth {
namespace {

using enum OpKind;

size_t FirstShapeOperandOfCall(const Op& op) {
  const std::string& target = op.attributes.String("call_target_name");
  if (target == "shape_assertion") return 0;
  if (target == "stablehlo.dynamic_top_k" || target == "stablehlo.dynamic_rng_bit_generator") return 1;
  if (target.starts_with("stablehlo.dynamic_")) return 2 * op.results.size();
  // Such a call ends with the shape of each result.
  const bool takes_shapes = op.attributes.Find("indices_of_shape_operands") != nullptr;
  return op.operands.size() - (takes_shapes ? std::min(op.results.size(), op.operands.size()) : 0);
}

bool ReadsOnlyShape(const Op& op) {
  return op.kind == kGetDimensionSize || op.name() == "shape.shape_of" || op.name() == "shape.dim" ||
         op.name() == "tensor.dim";
}

// The operands that give a shape come after all the others.
size_t FirstShapeOperand(const Op& op) {
  switch (op.kind) {
    case kDynamicIota:
      return 0;
    case kDynamicBroadcastInDim:
    case kDynamicReshape:
    case kRealDynamicSlice:
    case kSetDimensionSize:
      return 1;
    case kDynamicConv:
    case kDynamicGather:
    case kDynamicPad:
    case kRng:
      return 2;
    case kCustomCall:
      return FirstShapeOperandOfCall(op);
    case kForeign:
      if (ReadsOnlyShape(op)) return 1;
      return op.name().starts_with("shape.") ? 0 : op.operands.size();
    default:
      return op.operands.size();
  }
}

class Finder {
 public:
  explicit Finder(const Module& module) : module_(module) {}

  const std::vector<bool>& In(const Function& function) {
    const auto [entry, is_new] = found_.try_emplace(&function, function.value_count());
    std::vector<bool>& decides = entry->second;
    if (is_new) Visit(function.body, decides);
    return decides;
  }

 private:
  // Backwards, so that every use of a value has been seen before the op that makes it.
  void Visit(const Region& region, std::vector<bool>& decides) {
    for (size_t position = region.ops.size(); position-- > 0;) {
      const Op& op = *region.ops[position];
      for (const Region& inner : op.regions) Visit(inner, decides);
      const bool is_needed = std::ranges::any_of(op.results, [&](const Value* result) { return decides[result->id]; });
      if (const Value* sizes = SliceSizesOf(op); sizes != nullptr && !is_needed) {
        const Value* strides = op.operands.back();
        for (const Value* value : {sizes, strides}) decides[value->id] = CanBeFolded(value->type);
        continue;
      }
      const size_t first = is_needed && !ReadsOnlyShape(op) ? 0 : FirstShapeOperand(op);
      for (size_t i = 0; i < op.operands.size(); ++i) {
        if ((i >= first || CalleeNeeds(op, i)) && CanBeFolded(op.operands[i]->type)) decides[op.operands[i]->id] = true;
      }
    }
  }

  bool CalleeNeeds(const Op& op, size_t operand) {
    if (op.kind != kCall && op.kind != kComposite) return false;
    const Function& callee = module_.function(op.attributes.String(op.kind == kCall ? "callee" : "decomposition"));
    return In(callee)[callee.body.arguments[operand]->id];
  }

  static bool CanBeFolded(const Type& type) {
    return type.is_tensor() && type.is_static() && type.element_count() <= kMaxFoldedElements;
  }

  const Module& module_;
  std::map<const Function*, std::vector<bool>> found_;
};

}  // namespace

const Value* SliceSizesOf(const Op& op) {
  const Op* sum = op.kind == kRealDynamicSlice ? ProducedBy(op.operands[2], kAdd) : nullptr;
  return sum != nullptr && sum->operands[0] == op.operands[1] ? sum->operands[1] : nullptr;
}

std::vector<bool> FindValuesThatDecideShapes(const Module& module, const Function& function) {
  return Finder(module).In(function);
}

}  // namespace berth
