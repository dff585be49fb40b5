// Lowering already works out every shape, so this lowers the function and reads the sizes off the result.
#include "compile/specialize.h"

#include "base/error.h"
#include "compile/core/core_ops.h"
#include "compile/flatten.h"
#include "compile/lower/custom_call.h"
#include "compile/lower/lower.h"

namespace berth {
namespace {

using enum OpKind;

bool IsControlFlow(const Op& op) { return op.kind == kWhile || op.kind == kCase || op.kind == kIf; }

bool HasUnknownSizes(const Region& region) {
  const auto is_unknown = [](const Value* value) { return !value->type.is_static(); };
  return std::ranges::any_of(region.arguments, is_unknown) || std::ranges::any_of(region.ops, [&](const Op* op) {
           return std::ranges::any_of(op->results, is_unknown) || std::ranges::any_of(op->regions, HasUnknownSizes);
         });
}

// Works in place, since the function is this pass's own copy.
class Specializer {
 public:
  Specializer(const Module& module, Function& function, const Lowering& lowering)
      : module_(module), function_(function), lowering_(lowering) {}

  void Run() {
    const Literal zero({}, Scalar::FromInt(ElementType::kI32, 0));
    Op* constant = function_.NewOp(kConstant, {}, {&zero.type(), 1}, {{"value", zero}});
    zero_ = constant->result();
    Visit(function_.body);
    function_.body.ops.insert(function_.body.ops.begin(), constant);
  }

 private:
  void Visit(Region& region) {
    SetSizes(region.arguments);
    for (Op* op : region.ops) {
      SetSizes(op->results);
      if (IsControlFlow(*op)) {
        VisitControlFlow(*op);
      } else if (const Literal* known = op->results.size() == 1 && !HasEffect(*op) ? Known(op->result()) : nullptr) {
        Become(*op, kConstant, 0);
        op->regions.clear();
        op->attributes = {{"value", *known}};
      } else {
        MakeStatic(*op);
      }
    }
    std::erase_if(region.ops, [](const Op* op) { return TargetOf(*op) == "shape_assertion"; });
  }

  static std::string_view TargetOf(const Op& op) {
    return op.kind == kCustomCall ? std::string_view(op.attributes.String("call_target_name")) : "";
  }

  const Literal* Known(const Value* value) const {
    const bool is_plain = value->type.is_tensor() && value->type.quantization() == nullptr;
    return is_plain ? LiteralOf(lowering_.Lowered(value)) : nullptr;
  }

  void SetSizes(const Values& values) const {
    for (Value* value : values) {
      if (value->type.is_tensor()) value->type = value->type.WithDims(lowering_.Lowered(value)->type.dims());
    }
  }

  // Of a branch that is known, only the region that is taken has been lowered, so that is the one that is kept.
  void VisitControlFlow(Op& op) {
    if (const Literal* choice = op.kind == kWhile ? nullptr : Known(op.operands[0])) {
      const uint64_t index = op.kind == kIf ? 1 - choice->at(0).AsInt() : choice->at(0).AsInt();
      op.regions = {op.regions[std::min<uint64_t>(index, op.regions.size() - 1)]};
      op.kind = kCase;
      op.operands = {zero_};
    }
    for (Region& region : op.regions) Visit(region);
  }

  static void Become(Op& op, OpKind kind, size_t operand_count) {
    op.kind = kind;
    op.operands.resize(operand_count);
  }

  // Turns the last operands into these attributes, if they are known.
  void Become(Op& op, OpKind kind, std::initializer_list<std::string_view> names) const {
    const size_t kept = op.operands.size() - names.size();
    if (!std::all_of(op.operands.begin() + kept, op.operands.end(), [&](const Value* last) { return Known(last); }))
      return;
    for (size_t i = kept; const std::string_view name : names)
      op.attributes.Set(name, Known(op.operands[i++])->ToInts());
    Become(op, kind, kept);
  }

  void MakeStatic(Op& op) {
    if (op.kind == kDynamicBroadcastInDim) Become(op, kBroadcastInDim, 1);
    if (op.kind == kDynamicIota) Become(op, kIota, 0);
    if (op.kind == kDynamicReshape) Become(op, kReshape, 1);
    if (op.kind == kDynamicConv) Become(op, kConvolution, {"padding"});
    if (op.kind == kDynamicGather) Become(op, kGather, {"slice_sizes"});
    if (op.kind == kDynamicPad) Become(op, kPad, {"edge_padding_low", "edge_padding_high", "interior_padding"});
    if (op.kind == kRealDynamicSlice) Become(op, kSlice, {"start_indices", "limit_indices", "strides"});
    if (TargetOf(op) == "stablehlo.dynamic_reduce_window") {
      const Function& body =
          module_.function(*ListOrNothing(op.attributes, "called_computations")[0].As<std::string>());
      op.attributes = {};
      Become(op, kReduceWindow,
             {"window_dimensions", "window_strides", "base_dilations", "window_dilations", "padding"});
      op.regions = {Copier(body, function_).CopyRegion(body.body)};
    }
  }

  const Module& module_;
  Function& function_;
  const Lowering& lowering_;
  Value* zero_ = nullptr;
};

}  // namespace

Module Specialize(Module flat, const Target& target, const CompileOptions& options) {
  Function& function = flat.functions.at("main");
  if (!HasUnknownSizes(function.body)) return flat;
  // This reports what is wrong with the arguments or the program, so the second lowering cannot fail.
  const Function checked = Lower(flat, target, options);

  Function lowered;
  Builder builder(lowered, /*simplify=*/true);
  Values parameters;
  for (const Value* parameter : checked.body.arguments) {
    const auto known = options.argument_values.find(parameters.size());
    parameters.push_back(known != options.argument_values.end() ? builder.Constant(known->second)
                                                                : builder.Parameter(parameter->type));
  }
  Lowering lowering(flat, target, builder, function);
  lowering.LowerRegion(function.body, parameters);
  Specializer(flat, function, lowering).Run();
  DropUnusedOps(function);
  return flat;
}

}  // namespace berth
