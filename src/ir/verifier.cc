// What holds for every op, and for the module as a whole. Each op's own rule is in verify/.
#include "ir/verifier.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/op_schema.h"
#include "ir/verify/checks.h"

namespace berth {
namespace {

using namespace verify;  // NOLINT(google-build-using-namespace): this file is that namespace's entry point.

// Null for Berth's own ops.
const Rule* RuleFor(OpKind kind) {
  static const auto rules = [] {
    std::array<const Rule*, 1 << (8 * sizeof(OpKind))> by_kind{};
    for (const std::span<const Rule> family : {ElementwiseRules(), ShapeRules(), IndexingRules(), ReductionRules(),
                                               AlgebraRules(), ControlRules(), CommunicationRules()}) {
      for (const Rule& rule : family) by_kind[static_cast<int>(rule.kind)] = &rule;
    }
    return by_kind;
  }();
  const Rule* rule = rules[static_cast<int>(kind)];
  BERTH_CHECK(rule != nullptr || Info(kind).name.starts_with("berth."));
  return rule;
}

Error InOp(const Error& error, const Op& op) {
  const std::string_view name = Info(op.kind).name;
  Error located = error.WithContext(name).WithContext(ToString(op.location));
  if (error.code() != ErrorCode::kInvalidArgument) return located;
  if (!name.starts_with("stablehlo.")) return located.WithAdvice("Correct this op, or export the program again.");
  return located.WithAdvice(fmt::format(
      "Correct this op, or export the program again. Its constraints are at https://openxla.org/stablehlo/spec#{}.",
      ShortName(op.kind)));
}

void CheckQuantization(const Type& type, const Quantization& quantization) {
  const auto invalid = [&](std::string_view rule) { return InvalidArgument("{}, got {}", rule, type); };
  if (!IsFloat(quantization.expressed)) throw invalid("a quantized type must express a float");
  if (quantization.storage_min >= quantization.storage_max ||
      quantization.storage_min < Scalar::Lowest(type.element()).AsInt() ||
      quantization.storage_max > Scalar::Highest(type.element()).AsInt()) {
    throw invalid("a quantized type's range must lie within its storage type's");
  }
  if (!std::ranges::all_of(quantization.scales, [](double scale) { return scale > 0 && std::isfinite(scale); })) {
    throw invalid("a quantized type's scales must be positive and finite");
  }
  if (quantization.axis) RequireDimension("a quantized type's axis", *quantization.axis, type.rank());
  CommonSize("the number of scales and the size of the quantized axis", std::ssize(quantization.scales),
             quantization.axis ? type.dim(*quantization.axis) : 1);
}

void CheckType(const Type& type) {
  if (const Quantization* quantization = type.quantization()) CheckQuantization(type, *quantization);
  for (const Type& member : type.members()) CheckType(member);
}

void CheckAgainstTable(const Op& op) {
  const OpInfo& info = Info(op.kind);
  if (info.operand_count != OpInfo::kAny) RequireCount("operands", op.operands.size(), info.operand_count);
  if (info.result_count != OpInfo::kAny) RequireCount("results", op.results.size(), info.result_count);
  if (info.region_count != OpInfo::kAny) RequireCount("regions", op.regions.size(), info.region_count);
  for (const AttributeSpec& spec : AttributeSpecs(op.kind)) {
    const Attribute* attribute = op.attributes.Find(spec.name);
    if (attribute == nullptr || KindOf(*attribute) != spec.kind) {
      throw InvalidArgument("the attribute '{}' must be {}", spec.name, Describe(spec.kind));
    }
  }
}

// Where a function calls others, and how deep its own regions go.
struct Outline {
  struct Call {
    const Op* op;
    const Function* callee;
    int depth;
  };
  std::vector<Call> calls;
  int64_t op_count = 0;
  int depth = 0;
};

Error TooDeep() {
  return ResourceExhausted("regions and calls are nested more than {} deep", kMaxNesting)
      .WithAdvice("Flatten the program, for example by writing a loop in place of nested calls or conditions.");
}

class FunctionVerifier {
 public:
  FunctionVerifier(const Module& module, const Function& function)
      : module_(module), function_(function), visible_(function.value_count()) {}

  Outline Run() {
    CheckRegion(function_.body, 1);
    CheckValueAttributes(function_.argument_attributes, function_.body.arguments);
    CheckValueAttributes(function_.result_attributes, function_.body.results);
    return std::move(outline_);
  }

 private:
  void CheckValueAttributes(const std::vector<Attributes>& dictionaries, const Values& values) {
    for (size_t i = 0; i < std::min(dictionaries.size(), values.size()); ++i) {
      const Attribute* sharding = dictionaries[i].Find("sdy.sharding");
      if (sharding != nullptr) CheckSharding(module_, *sharding, values[i]->type);
    }
  }

  void RequireVisible(const Values& values) const {
    for (const Value* value : values) {
      if (value->id >= std::ssize(visible_) || visible_[value->id] != value) {
        throw InvalidArgument("a value of type {} is used before it is defined, or outside its region", value->type);
      }
    }
  }

  void Define(const Values& values) {
    for (const Value* value : values) {
      CheckType(value->type);
      visible_.at(value->id) = value;
    }
  }

  void Forget(const Values& values) {
    for (const Value* value : values) visible_[value->id] = nullptr;
  }

  void CheckRegion(const Region& region, int depth) {
    if (depth > kMaxNesting) throw TooDeep();
    outline_.depth = std::max(outline_.depth, depth);
    outline_.op_count += std::ssize(region.ops);
    Define(region.arguments);
    for (const Op* op : region.ops) {
      for (const Region& inner : op->regions) CheckRegion(inner, depth + 1);
      try {
        CheckOp(*op, depth);
      } catch (const Error& error) {
        throw InOp(error, *op);
      }
    }
    RequireVisible(region.results);
    Forget(region.arguments);
    for (const Op* op : region.ops) Forget(op->results);
  }

  void CheckOp(const Op& op, int depth) {
    RequireVisible(op.operands);
    Define(op.results);
    VerifyOp(op);
    if (RuleFor(op.kind) == nullptr) return;
    CheckShardings(module_, op);
    CheckCalls(op, depth);
  }

  const Function& AddCall(const Op& op, std::string_view callee, int depth) {
    const Function& function = module_.function(callee);
    outline_.calls.push_back({&op, &function, depth});
    return function;
  }

  void CheckCalls(const Op& op, int depth) {
    if (op.kind == OpKind::kCall || op.kind == OpKind::kComposite) {
      const std::string& name = op.attributes.String(op.kind == OpKind::kCall ? "callee" : "decomposition");
      const Region& body = AddCall(op, name, depth).body;
      RequireSameTypes("operands", op.operands, body.arguments);
      RequireSameTypes("results", op.results, body.results);
    } else if (op.kind == OpKind::kCustomCall && op.attributes.Find("called_computations") != nullptr) {
      for (const Attribute& entry : ListAttribute(op.attributes, "called_computations")) {
        const auto* name = entry.As<std::string>();
        if (name == nullptr) throw InvalidArgument("called_computations must name functions");
        AddCall(op, *name, depth);
      }
    }
  }

  const Module& module_;
  const Function& function_;
  std::vector<const Value*> visible_;  // By id; null for a value that is not in scope.
  Outline outline_;
};

class CallGraph {
 public:
  void Add(const Function& function, Outline outline) { nodes_[&function].outline = std::move(outline); }

  // How deep regions and calls go from `function`, which is itself reached `outer_depth` deep.
  int CheckFrom(const Function& function, int outer_depth) {
    Node& node = nodes_.at(&function);
    if (outer_depth > kMaxNesting) throw TooDeep();
    if (node.full_depth != 0) return node.full_depth;
    node.is_running = true;
    int depth = node.outline.depth;
    for (const Outline::Call& call : node.outline.calls) {
      if (nodes_.at(call.callee).is_running) {
        throw Unimplemented("@{} is called while it runs, and functions may not be recursive", call.callee->name)
            .WithContext(ToString(call.op->location))
            .WithAdvice("Write the recursion as a while loop.");
      }
      depth = std::max(depth, call.depth + CheckFrom(*call.callee, outer_depth + call.depth));
      node.outline.op_count += nodes_.at(call.callee).outline.op_count;
      if (node.outline.op_count > kMaxInlinedOps) {
        throw ResourceExhausted("@{} has more than {} ops once its calls are inlined", function.name, kMaxInlinedOps)
            .WithAdvice("Write the repeated calls as a loop, such as lax.scan or lax.fori_loop.");
      }
    }
    node.is_running = false;
    if (depth > kMaxNesting) throw TooDeep();
    return node.full_depth = depth;
  }

 private:
  struct Node {
    Outline outline;
    bool is_running = false;
    int full_depth = 0;  // Zero until it is known.
  };
  absl::flat_hash_map<const Function*, Node> nodes_;
};

}  // namespace

void VerifyOp(const Op& op) {
  CheckAgainstTable(op);
  const Rule* rule = RuleFor(op.kind);
  if (rule == nullptr) return;
  if (!rule->takes_any_type) {
    for (const Value* operand : op.operands) RequireTensor("each operand", operand->type);
    for (const Value* result : op.results) RequireTensor("each result", result->type);
  }
  rule->check(op);
}

void Verify(const Module& module) {
  for (const NamedAttribute& mesh : module.meshes.entries()) CheckMesh(mesh.value);
  CallGraph graph;
  for (const auto& [name, function] : module.functions) {
    try {
      graph.Add(function, FunctionVerifier(module, function).Run());
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("{} (in @{})", error.summary(), name)).WithAdvice(error.advice());
    }
  }
  for (const auto& [name, function] : module.functions) graph.CheckFrom(function, 0);
}

}  // namespace berth
