#include "import/tensorflow/translate/emitter.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "import/model.h"
#include "import/normalize.h"
#include "import/tensorflow/translate/function_slice.h"
#include "ir/verifier.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;

constexpr std::string_view kMain = "main";

void Prefix(const std::string& prefix, std::string_view name, Attributes& attributes) {
  const Attribute* attribute = attributes.Find(name);
  if (attribute == nullptr) return;
  if (const auto* function = attribute->As<std::string>()) {
    attributes.Set(name, prefix + *function);
  } else if (const auto* functions = attribute->As<Attribute::List>()) {
    Attribute::List renamed;
    for (const Attribute& entry : *functions) renamed.emplace_back(prefix + *entry.As<std::string>());
    attributes.Set(name, std::move(renamed));
  }
}

void PrefixCallees(const std::string& prefix, const Region& region) {
  for (Op* op : region.ops) {
    if (op->kind == kCall) Prefix(prefix, "callee", op->attributes);
    if (op->kind == kComposite) Prefix(prefix, "decomposition", op->attributes);
    if (op->kind == kCustomCall) Prefix(prefix, "called_computations", op->attributes);
    for (const Region& inner : op->regions) PrefixCallees(prefix, inner);
  }
}

bool HasEffect(const Op& op) {
  return op.kind == kRng || (op.kind == kCustomCall && op.attributes.Bool("has_side_effect"));
}

}  // namespace

void Emitter::SetOrigin(std::string_view node, std::string_view device) {
  node_ = node;
  device_ = device;
  location_ = nullptr;
}

Tensor Emitter::Parameter(const Type& type, Source source) {
  dependence_.push_back(std::holds_alternative<HostTensor>(source) ? Dependence::kNone : Dependence::kArguments);
  sources_.push_back(std::move(source));
  return {*this, main_.AddArgument(main_.body, type)};
}

const Source* Emitter::SourceOf(Tensor x) const {
  const Values& parameters = main_.body.arguments;
  const size_t index = x.value()->index;
  return index < parameters.size() && parameters[index] == x.value() ? &sources_[index] : nullptr;
}

Tensor Emitter::Constant(const Literal& literal) {
  Op* op = main_.NewOp(kConstant, {}, {&literal.type(), 1}, {{"value", literal}});
  dependence_.push_back(Dependence::kNone);
  main_.body.ops.push_back(op);
  return {*this, op->result()};
}

Emitter::Dependence Emitter::DependenceOf(const Op& op) const {
  Dependence dependence = HasEffect(op) ? Dependence::kRunning : Dependence::kNone;
  ForEachUse(
      op, [&](const Value* used) { dependence = std::max(dependence, dependence_[used->id]); },
      [&](const Op& inner) { dependence = HasEffect(inner) ? Dependence::kRunning : dependence; });
  // Control flow stays where it is, because the work in it may be long or endless.
  const bool is_control_flow = op.kind == kWhile || op.kind == kCase || op.kind == kCall;
  return is_control_flow ? std::max(dependence, Dependence::kArguments) : dependence;
}

Tensors Emitter::Emit(OpKind kind, const Tensors& operands, std::span<const Type> types, Attributes attributes,
                      std::vector<Region> regions) {
  Values values = ValuesOf(operands);
  if (!Info(kind).attributes.empty()) attributes = NormalizeAttributes(kind, std::move(attributes), values);
  if (!device_.empty()) attributes.Set("berth.device", std::string(device_));
  if (location_ == nullptr) {
    // The node's scope, which for a Keras model is its layer.
    location_ = std::make_shared<const SourceLine>(SourceLine{.file = std::string(node_.substr(0, node_.rfind('/')))});
  }
  Op* op = main_.NewOp(kind, std::move(values), types, std::move(attributes), location_);
  op->regions = std::move(regions);
  const Dependence dependence = DependenceOf(*op);
  dependence_.resize(main_.value_count(), dependence);
  VerifyOp(*op);
  // Constants go where everything can see them, so that one found inside a region can be used after it.
  (dependence == Dependence::kNone ? main_.body : *regions_.back()).ops.push_back(op);

  Tensors results;
  for (Value* result : op->results) results.emplace_back(*this, result);
  return results;
}

Tensor Emitter::EmitOne(OpKind kind, const Tensors& operands, const Type& type, Attributes attributes,
                        std::vector<Region> regions) {
  return Emit(kind, operands, {&type, 1}, std::move(attributes), std::move(regions))[0];
}

void Emitter::Inside(Region& region, absl::FunctionRef<void()> build) {
  regions_.push_back(&region);
  const absl::Cleanup leave = [this] { regions_.pop_back(); };
  build();
}

Region Emitter::BuildRegion(std::span<const Type> argument_types, absl::FunctionRef<Tensors(const Tensors&)> build) {
  Region region;
  Tensors arguments;
  for (const Type& type : argument_types) {
    arguments.emplace_back(*this, main_.AddArgument(region, type));
    dependence_.push_back(Dependence::kRunning);
  }
  Inside(region, [&] { region.results = ValuesOf(build(arguments)); });
  return region;
}

const Function& Emitter::Import(std::string_view serialized) {
  if (!imported_.contains(serialized)) {
    Module module = ReadModel(std::as_bytes(std::span(serialized)), "its StableHLO module");
    const std::string prefix = fmt::format("module{}.", imported_.size());
    imported_[serialized] = prefix + module.entry().name;
    for (const NamedAttribute& mesh : module.meshes.entries()) module_.meshes.Set(mesh.name, mesh.value);
    for (auto& [function_name, function] : module.functions) {
      PrefixCallees(prefix, function.body);
      function.name = prefix + function_name;
      function.is_public = false;
      module_.functions.emplace(prefix + function_name, std::move(function));
    }
  }
  return module_.function(imported_.at(serialized));
}

Tensors Emitter::CallImported(const Function& callee, const Tensors& operands) {
  const auto fits = [](const Value* parameter, Tensor operand) { return Accepts(parameter->type, operand.type()); };
  if (!std::ranges::equal(callee.body.arguments, operands, fits)) {
    throw InvalidArgument("the module takes {}, got {}", Type::Tuple(TypesOf(callee.body.arguments)),
                          Type::Tuple(TypesOf(ValuesOf(operands))));
  }
  const Attributes attributes = {{"callee", callee.name}};
  std::vector<Type> types = TypesOf(callee.body.results);
  if (!std::ranges::all_of(types, &Type::is_static)) {
    Function& caller = module_.functions[std::string(kMain)] = Function();
    for (const Tensor operand : operands) caller.AddArgument(caller.body, operand.type());
    caller.body.ops.push_back(caller.NewOp(kCall, caller.body.arguments, types, attributes));
    caller.body.results = caller.body.ops.back()->results;
    types = environment_.ResultTypes(module_);
  }
  return Emit(kCall, operands, types, attributes);
}

const Literal* Emitter::FindKnown(const Value* value) const {
  const Op* producer = value->producer;
  if (producer != nullptr && producer->kind == kConstant) return &producer->attributes.Tensor("value");
  const auto known = known_.find(value);
  return known == known_.end() ? nullptr : known->second.get();
}

std::vector<Source> Emitter::ExtractAsMain(Value* result) {
  FunctionSlice slice = SliceFunction(result, [this](const Value* value) { return FindKnown(value); });
  slice.function.name = kMain;
  module_.functions[std::string(kMain)] = std::move(slice.function);
  std::vector<Source> sources;
  for (const Value* parameter : slice.arguments) sources.push_back(sources_[parameter->index]);
  return sources;
}

const Literal& Emitter::Known(Tensor x) {
  if (const Literal* known = FindKnown(x.value())) return *known;
  if (dependence_[x.value()->id] == Dependence::kRunning) {
    throw NotStatic{Unimplemented("a shape depends on random numbers, or on a loop that writes summaries")
                        .WithAdvice("Give the tensor a fixed shape, and mask the part that is not used.")};
  }
  const std::vector<Source> sources = ExtractAsMain(x.value());
  return *(known_[x.value()] = std::make_unique<Literal>(environment_.Evaluate(module_, sources)));
}

Module Emitter::Finish(const Tensors& results) {
  main_.name = kMain;
  main_.body.results = ValuesOf(results);
  module_.functions[std::string(kMain)] = std::move(main_);
  return std::move(module_);
}

}  // namespace berth::tensorflow
