#include "import/jax_export.h"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "import/bytecode/reader.h"

namespace berth {
namespace {

// The numbers of the fields that are read, in JAX's tables Exported and AbstractValue.
enum Field {
  kArgumentTypes = 3,
  kPlatforms = 9,
  kOrderedEffects = 10,
  kModule = 13,
  kCallingConvention = 14,
  kKeptArguments = 15,
  kDistinctTypes = 19,
  kArgumentTypeIndices = 22,

  kShape = 1,
  kDtype = 2,
};

// From this version on, effects are tokens that come after the platform index and before the arrays.
constexpr int kOldestCallingConvention = 9;

struct Dtype {
  ElementType element;
  int64_t key_words = 0;  // A random key is stored as this many ui32.
};
using enum ElementType;
// By JAX's number for each. Number 22 is float0, the tangent of an integer, which is stored as bool.
constexpr Dtype kDtypes[] = {
    {kBool},     {kI8},         {kI16},    {kI32},        {kI64},  {kU8},     {kU16},    {kU32},       {kU64},
    {kF16},      {kF32},        {kF64},    {kC64},        {kC128}, {kBF16},   {kI4},     {kU4},        {kF8E4M3B11FNUZ},
    {kF8E4M3FN}, {kF8E4M3FNUZ}, {kF8E5M2}, {kF8E5M2FNUZ}, {kBool}, {kF8E4M3}, {kF8E3M4}, {kF8E8M0FNU}, {kF4E2M1FN},
    {kU32, 2},   {kU32, 4},     {kU32, 4},
};

void RequireIntact(bool is_intact) {
  if (!is_intact) throw DataLoss("the file starts as a jax.export file does, and is damaged or cut short");
}

// A flatbuffer table whose fields are verified as they are read.
class Table {
 public:
  Table(const flatbuffers::Table* table, flatbuffers::Verifier& verifier) : table_(table), verifier_(verifier) {
    RequireIntact(table_->VerifyTableStart(verifier_) && verifier_.EndTable());
  }

  template <typename T>
  T Number(Field field) const {
    RequireIntact(table_->VerifyField<T>(verifier_, Slot(field), sizeof(T)));
    return table_->GetField<T>(Slot(field), 0);
  }

  template <typename T>
  std::span<const T> Numbers(Field field) const {
    const auto* vector = Vector<T>(field);
    return vector == nullptr ? std::span<const T>() : std::span(vector->data(), vector->size());
  }

  std::vector<std::string_view> Strings(Field field) const {
    std::vector<std::string_view> strings;
    const auto* vector = Vector<flatbuffers::Offset<flatbuffers::String>>(field);
    if (vector == nullptr) return strings;
    RequireIntact(verifier_.VerifyVectorOfStrings(vector));
    for (const flatbuffers::String* string : *vector) strings.emplace_back(string->data(), string->size());
    return strings;
  }

  std::vector<Table> Tables(Field field) const {
    std::vector<Table> tables;
    const auto* vector = Vector<flatbuffers::Offset<flatbuffers::Table>>(field);
    if (vector == nullptr) return tables;
    for (const flatbuffers::Table* table : *vector) tables.emplace_back(table, verifier_);
    return tables;
  }

 private:
  static flatbuffers::voffset_t Slot(Field field) { return flatbuffers::FieldIndexToOffset(field); }

  // Null if the field is absent.
  template <typename T>
  const flatbuffers::Vector<T>* Vector(Field field) const {
    RequireIntact(table_->VerifyOffset(verifier_, Slot(field)));
    const auto* vector = table_->GetPointer<const flatbuffers::Vector<T>*>(Slot(field));
    RequireIntact(verifier_.VerifyVector(vector));
    return vector;
  }

  const flatbuffers::Table* table_;
  flatbuffers::Verifier& verifier_;
};

Type TypeOf(const Table& abstract_value) {
  Dims dims;
  for (const std::string_view text : abstract_value.Strings(kShape)) {
    // Any size that is not a plain number is an expression in symbolic sizes, such as "2*b".
    int64_t size = 0;
    const auto [end, status] = std::from_chars(text.begin(), text.end(), size);
    dims.push_back(status == std::errc() && end == text.end() ? size : kUnknownDim);
  }
  const auto number = abstract_value.Number<uint8_t>(kDtype);
  if (number >= std::size(kDtypes)) {
    throw Unimplemented("an unused argument has JAX's type number {}, which Berth does not know", number)
        .WithAdvice("Export the function without that argument, or upgrade Berth.");
  }
  if (kDtypes[number].key_words != 0) dims.push_back(kDtypes[number].key_words);
  return {kDtypes[number].element, std::move(dims)};
}

// Newer files store each distinct type once.
std::vector<Table> ArgumentTypes(const Table& exported) {
  const std::span<const uint32_t> indices = exported.Numbers<uint32_t>(kArgumentTypeIndices);
  if (indices.empty()) return exported.Tables(kArgumentTypes);
  const std::vector<Table> distinct = exported.Tables(kDistinctTypes);
  std::vector<Table> types;
  for (const uint32_t index : indices) {
    RequireIntact(index < distinct.size());
    types.push_back(distinct[index]);
  }
  return types;
}

// How the module's own @main differs from the function that was exported.
struct Convention {
  std::optional<int64_t> platform_index;
  size_t token_count = 0;  // Before the arguments, and before the results.
  std::vector<Table> argument_types;
  std::span<const uint16_t> kept_arguments;

  size_t hidden_argument_count() const { return (platform_index ? 1 : 0) + token_count; }
};

Value* Append(Function& function, OpKind kind, const Type& type, Attributes attributes) {
  function.body.ops.push_back(function.NewOp(kind, {}, {&type, 1}, std::move(attributes)));
  return function.body.ops.back()->result();
}

// Declares the exported function's arguments in `caller`, and returns those that `callee` takes.
Values AddArguments(Function& caller, const Function& callee, const Convention& convention) {
  Values passed;
  for (size_t i = 0; i < convention.argument_types.size(); ++i) {
    const bool is_kept =
        passed.size() < convention.kept_arguments.size() && convention.kept_arguments[passed.size()] == i;
    const size_t place = convention.hidden_argument_count() + passed.size();
    const Type type = is_kept ? callee.body.arguments[place]->type : TypeOf(convention.argument_types[i]);
    Value* argument = caller.AddArgument(caller.body, type);
    caller.argument_names.push_back(is_kept ? callee.argument_names[place] : "");
    caller.argument_attributes.push_back(is_kept ? callee.argument_attributes[place] : Attributes());
    if (is_kept) passed.push_back(argument);

    // A donated argument names its result by position, and the tokens are no longer among the results.
    Attributes& attributes = caller.argument_attributes.back();
    if (attributes.Find("tf.aliasing_output") != nullptr) {
      const int64_t result = attributes.Int("tf.aliasing_output");
      RequireIntact(result >= 0);
      attributes.Set("tf.aliasing_output", result - static_cast<int64_t>(convention.token_count));
    }
  }
  RequireIntact(passed.size() == convention.kept_arguments.size());
  return passed;
}

Function MakeCaller(const Function& callee, const Convention& convention) {
  Function caller;
  caller.name = "main";
  const Values arrays = AddArguments(caller, callee, convention);
  Values operands;
  if (convention.platform_index) {
    const Type& type = callee.body.arguments[0]->type;
    RequireIntact(IsInteger(type.element()));
    const Literal index({}, Scalar::FromInt(type.element(), *convention.platform_index));
    operands.push_back(Append(caller, OpKind::kConstant, type, {{"value", index}}));
  }
  for (size_t i = 0; i < convention.token_count; ++i) {
    operands.push_back(Append(caller, OpKind::kCreateToken, Type::Token(), {}));
  }
  operands.insert(operands.end(), arrays.begin(), arrays.end());

  Op* call = caller.NewOp(OpKind::kCall, operands, TypesOf(callee.body.results), {{"callee", callee.name}});
  caller.body.ops.push_back(call);
  const auto tokens = static_cast<ptrdiff_t>(convention.token_count);
  caller.body.results.assign(call->results.begin() + tokens, call->results.end());
  caller.result_attributes.assign(callee.result_attributes.begin() + tokens, callee.result_attributes.end());
  return caller;
}

// With symbolic shapes, JAX's own main checks them and then calls the function that has the arguments' names.
void RecoverArgumentNames(Module& module) {
  Function& main = module.functions.at("main");
  const Values& arguments = main.body.arguments;
  for (const Op* op : main.body.ops) {
    if (op->kind != OpKind::kCall || op->attributes.String("callee") != "_wrapped_jax_export_main") continue;
    const std::vector<std::string> names = module.function(op->attributes.String("callee")).argument_names;
    RequireIntact(names.size() == op->operands.size());
    for (size_t i = 0; i < names.size(); ++i) {
      const Value* operand = op->operands[i];
      const bool is_argument = operand->index < std::ssize(arguments) && arguments[operand->index] == operand;
      if (is_argument && !names[i].empty()) main.argument_names[operand->index] = names[i];
    }
  }
}

void WrapMain(Module& module, const Convention& convention) {
  const Region& body = module.function("main").body;
  RequireIntact(body.arguments.size() == convention.hidden_argument_count() + convention.kept_arguments.size());
  RequireIntact(body.results.size() >= convention.token_count);
  RecoverArgumentNames(module);
  if (convention.hidden_argument_count() == 0 && body.arguments.size() == convention.argument_types.size()) return;

  Function callee = std::move(module.functions.at("main"));
  callee.is_public = false;
  while (module.functions.contains(callee.name)) callee.name += "_exported";
  module.functions.at("main") = MakeCaller(callee, convention);
  const std::string name = callee.name;
  module.functions.emplace(name, std::move(callee));
}

}  // namespace

bool LooksLikeJaxExport(std::span<const std::byte> bytes) {
  // A flatbuffer starts with the offset of its root table, which here comes just after that table's list of fields.
  constexpr size_t kOffsetSize = sizeof(flatbuffers::uoffset_t);
  return bytes.size() >= kOffsetSize && bytes[0] != std::byte{0} &&
         std::ranges::all_of(bytes.subspan(1, kOffsetSize - 1), [](std::byte byte) { return byte == std::byte{0}; });
}

Module ReadJaxExport(std::span<const std::byte> bytes) {
  RequireIntact(bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE);
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  flatbuffers::Verifier verifier(data, bytes.size());
  RequireIntact(verifier.VerifyOffset(0) != 0);
  const Table exported(flatbuffers::GetRoot<flatbuffers::Table>(data), verifier);

  const std::span<const std::byte> artifact = std::as_bytes(exported.Numbers<uint8_t>(kModule));
  const std::vector<std::string_view> platforms = exported.Strings(kPlatforms);
  RequireIntact(bytecode::IsBytecode(artifact) && !platforms.empty());
  if (const int version = exported.Number<uint16_t>(kCallingConvention); version < kOldestCallingConvention) {
    throw Unimplemented("the function was exported with version {} of JAX's calling convention", version)
        .WithAdvice("Export it again with JAX 0.4.30 or later.");
  }

  const auto cpu = std::ranges::find(platforms, "cpu");
  const int64_t platform = cpu == platforms.end() ? 0 : cpu - platforms.begin();
  Module module = bytecode::ReadModule(artifact);
  module.attributes.Set("jax.platform", std::string(platforms[platform]));
  WrapMain(module, {.platform_index = platforms.size() > 1 ? std::optional(platform) : std::nullopt,
                    .token_count = exported.Tables(kOrderedEffects).size(),
                    .argument_types = ArgumentTypes(exported),
                    .kept_arguments = exported.Numbers<uint16_t>(kKeptArguments)});
  return module;
}

}  // namespace berth
