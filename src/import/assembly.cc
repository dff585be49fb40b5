#include "import/assembly.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "import/normalize.h"

namespace berth {
namespace {

using Role = OpMeaning::Role;

struct SpecialOp {
  std::string_view name;
  Role role;
};
constexpr SpecialOp kSpecialOps[] = {
    {"builtin.module", Role::kModule},
    {"func.func", Role::kFunction},
    {"sdy.mesh", Role::kMesh},
    {"func.return", Role::kReturn},
    {"stablehlo.return", Role::kReturn},
    {"sdy.return", Role::kReturn},
    {"builtin.unrealized_conversion_cast", Role::kIdentity},
    {"sdy.propagation_barrier", Role::kIdentity},
    {"mhlo.copy", Role::kIdentity},
    {"sdy.sharding_group", Role::kHint},
};

struct Synonym {
  std::string_view name;
  std::string_view usual_name;
};
constexpr Synonym kSynonyms[] = {
    {"module", "builtin.module"},
    {"call", "func.call"},
    {"return", "func.return"},
    {"mhlo.return", "stablehlo.return"},
    {"sdy.constant", "stablehlo.constant"},
    {"mhlo.acos", "chlo.acos"},
    {"mhlo.acosh", "chlo.acosh"},
    {"mhlo.asin", "chlo.asin"},
    {"mhlo.asinh", "chlo.asinh"},
    {"mhlo.atanh", "chlo.atanh"},
    {"mhlo.cosh", "chlo.cosh"},
    {"mhlo.erf", "chlo.erf"},
    {"mhlo.sinh", "chlo.sinh"},
    {"mhlo.topk", "chlo.top_k"},
};

constexpr std::string_view kNativeDialects[] = {"stablehlo", "mhlo", "func", "sdy"};
constexpr std::string_view kForeignDialects[] = {"chlo", "check", "shape", "arith", "tensor", "interpreter"};

Error UnknownDialect(std::string_view op_name, std::string_view dialect) {
  const Error error = Unimplemented("the op '{}' is of the dialect '{}', and Berth reads StableHLO", op_name, dialect);
  if (dialect.starts_with("tf")) {
    return error.WithAdvice(
        "Export the model as StableHLO: for a tf.function with jit_compile=True, "
        "f.experimental_get_compiler_ir(*arguments)(stage='stablehlo') gives the text.");
  }
  if (dialect == "vhlo") {
    return error.WithAdvice("Give Berth the portable artifact itself, which is bytecode, or its StableHLO text.");
  }
  return error.WithAdvice(
      "Export the program as StableHLO, with jax.export, jax.jit(f).lower(...).as_text() or PyTorch's StableHLO "
      "export.");
}

const Attribute::List* FindList(const Attributes& attributes, std::string_view name) {
  const Attribute* attribute = attributes.Find(name);
  return attribute == nullptr ? nullptr : attribute->As<Attribute::List>();
}

// MLIR leaves the whole list out when every dictionary in it would be empty.
std::vector<Attributes> Dictionaries(const Attributes& attributes, std::string_view name, size_t count) {
  std::vector<Attributes> dictionaries(count);
  const Attribute::List* list = FindList(attributes, name);
  if (list == nullptr || list->empty()) return dictionaries;
  if (list->size() != count) throw InvalidArgument("'{}' must have {} entries, got {}", name, count, list->size());
  for (size_t i = 0; i < count; ++i) {
    const auto* dictionary = (*list)[i].As<Attributes>();
    if (dictionary == nullptr) throw InvalidArgument("'{}' must hold dictionaries", name);
    dictionaries[i] = *dictionary;
  }
  return dictionaries;
}

void CheckDeclaredTypes(const Function& function, std::string_view what, const Values& values,
                        std::span<const Type> declared) {
  if (std::ranges::equal(values, declared, {}, &Value::type)) return;
  throw InvalidArgument("the {} of @{} are declared as {}, and its body has {}", what, function.name,
                        Type::Tuple({declared.begin(), declared.end()}), Type::Tuple(TypesOf(values)));
}

}  // namespace

OpMeaning MeaningOf(std::string_view op_name) {
  const auto* synonym = std::ranges::find(kSynonyms, op_name, &Synonym::name);
  const std::string_view name = synonym == std::end(kSynonyms) ? op_name : synonym->usual_name;
  const auto* special = std::ranges::find(kSpecialOps, name, &SpecialOp::name);
  if (special != std::end(kSpecialOps)) return {.role = special->role, .name = std::string(name)};

  const std::string_view dialect = name.substr(0, name.find('.'));
  if (dialect == name) throw InvalidArgument("'{}' is not the name of an op", name).WithAdvice("Give its dialect too.");
  if (std::ranges::count(kForeignDialects, dialect) != 0) return {.name = std::string(name)};
  if (std::ranges::count(kNativeDialects, dialect) == 0) throw UnknownDialect(name, dialect);

  std::string full_name = (dialect == "mhlo" ? "stable" + std::string(name.substr(1)) : std::string(name));
  const std::optional<OpKind> kind = OpKindNamed(full_name);
  if (!kind) {
    throw Unimplemented("Berth does not know the op '{}'", op_name)
        .WithAdvice("Check its spelling. If it is new to StableHLO, export for an older version or upgrade Berth.");
  }
  return {.kind = *kind, .name = std::move(full_name)};
}

Values AddOp(Function& function, Region& region, const OpMeaning& meaning, FoundOp found) {
  switch (meaning.role) {
    case Role::kOp:
      break;
    case Role::kReturn:
      region.results = std::move(found.operands);
      return {};
    case Role::kIdentity:
      return std::move(found.operands);
    case Role::kHint:
      return {};
    default:
      throw InvalidArgument("'{}' cannot be inside a function", meaning.name);
  }
  if (meaning.kind == OpKind::kForeign) found.attributes.Set("op_name", meaning.name);
  Attributes attributes;
  try {
    attributes = NormalizeAttributes(meaning.kind, std::move(found.attributes), found.operands);
  } catch (const Error& error) {
    throw error.WithContext(meaning.name);
  }
  Op* op = function.NewOp(meaning.kind, std::move(found.operands), found.result_types, std::move(attributes),
                          std::move(found.location));
  op->regions = std::move(found.regions);
  region.ops.push_back(op);
  return op->results;
}

Type FunctionType(std::vector<Type> inputs, std::vector<Type> results) {
  return Type::Tuple({Type::Tuple(std::move(inputs)), Type::Tuple(std::move(results))});
}

std::span<const Type> FunctionInputs(const Type& function_type) {
  if (function_type.members().size() != 2) throw InvalidArgument("expected a function's type, got {}", function_type);
  return function_type.members()[0].members();
}

std::span<const Type> FunctionResults(const Type& function_type) {
  if (function_type.members().size() != 2) throw InvalidArgument("expected a function's type, got {}", function_type);
  return function_type.members()[1].members();
}

Function& AddFunction(Module& module, Function function, const Attributes& attributes) {
  function.name = attributes.String("sym_name");
  const Attribute* visibility = attributes.Find("sym_visibility");
  function.is_public = visibility == nullptr || *visibility == Attribute("public") || *visibility == Attribute("");

  const Attribute* declared = attributes.Find("function_type");
  const Type* type = declared == nullptr ? nullptr : declared->As<Type>();
  if (type == nullptr) throw InvalidArgument("the function @{} has no type", function.name);
  CheckDeclaredTypes(function, "arguments", function.body.arguments, FunctionInputs(*type));
  CheckDeclaredTypes(function, "results", function.body.results, FunctionResults(*type));

  function.argument_attributes = Dictionaries(attributes, "arg_attrs", function.body.arguments.size());
  function.result_attributes = Dictionaries(attributes, "res_attrs", function.body.results.size());
  function.argument_names.resize(function.body.arguments.size());

  const std::string name = function.name;
  const auto [entry, is_new] = module.functions.try_emplace(name, std::move(function));
  if (!is_new) throw InvalidArgument("there are two functions named @{}", name).WithAdvice("Rename one of them.");
  return entry->second;
}

void AddMesh(Module& module, const Attributes& attributes) {
  module.meshes.Set(attributes.String("sym_name"), attributes.Dictionary("mesh"));
}

void SetModuleAttributes(Module& module, Attributes attributes) {
  if (attributes.Find("sym_name") != nullptr) module.name = attributes.String("sym_name");
  attributes.Erase("sym_name");
  attributes.Erase("sym_visibility");
  module.attributes = std::move(attributes);
}

}  // namespace berth
