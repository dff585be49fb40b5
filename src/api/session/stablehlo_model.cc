// A StableHLO module as a model: one signature and no variables. Callers see tensors alone, and never a token.
#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "api/session/model.h"
#include "api/session/name_path.h"
#include "runtime/polymorphic_executable.h"

namespace berth {
namespace {

bool IsToken(const Type& type) { return type.kind() == Type::Kind::kToken; }
bool IsNumber(const std::string& text) { return std::ranges::all_of(text, absl::ascii_isdigit); }

std::vector<TensorSpec> InputsOf(const Function& function) {
  std::vector<TensorSpec> inputs;
  for (const Value* argument : function.body.arguments) {
    if (IsToken(argument->type)) continue;
    const size_t index = argument->index;
    const bool has_name = index < function.argument_names.size() && !function.argument_names[index].empty();
    inputs.push_back({has_name ? function.argument_names[index] : PositionalName(inputs.size()), argument->type});
  }
  return inputs;
}

// JAX describes a result as "result", "result[1]" or "result['logits']". Only the last has a name from the user.
std::optional<std::string> ResultPath(const Function& function, size_t index) {
  constexpr std::string_view kAttribute = "jax.result_info";
  if (index >= function.result_attributes.size()) return std::nullopt;
  const Attributes& attributes = function.result_attributes[index];
  if (attributes.Find(kAttribute) == nullptr) return std::nullopt;
  const std::string& description = attributes.String(kAttribute);
  NamePath path = SplitPath(description);
  if (description.starts_with("result") && path.front() == "result") path.erase(path.begin());
  if (std::ranges::all_of(path, IsNumber)) return std::nullopt;
  return JoinPath(path);
}

void AddTensors(const Type& type, const std::optional<std::string>& name, std::vector<TensorSpec>& outputs) {
  for (const Type& member : type.members()) AddTensors(member, name, outputs);
  if (type.is_tensor()) outputs.push_back({name.value_or(PositionalName(outputs.size())), type});
}

std::vector<TensorSpec> OutputsOf(const Function& function) {
  std::vector<TensorSpec> outputs;
  for (size_t i = 0; i < function.body.results.size(); ++i) {
    AddTensors(function.body.results[i]->type, ResultPath(function, i), outputs);
  }
  std::map<std::string, int> uses;
  for (TensorSpec& output : outputs) {
    if (const int earlier_uses = uses[output.name]++; earlier_uses > 0) output.name += fmt::format("#{}", earlier_uses);
  }
  return outputs;
}

class StablehloModel final : public Session::Model {
 public:
  StablehloModel(Module module, Device& device, const SessionOptions& options)
      : module_(std::move(module)),
        parameter_types_(TypesOf(module_.entry().body.arguments)),
        token_{.type = Type::Token(), .device = &device, .memory = device.Allocate(0)},
        executable_(module_, device, {.flush_subnormals = options.flush_subnormals}) {
    signatures.push_back({"main", InputsOf(module_.entry()), OutputsOf(module_.entry())});
  }

  std::vector<Buffer> Run(size_t /*signature*/, std::span<const Buffer> inputs, Trace* trace) override {
    std::vector<Buffer> results = executable_.Run(Arguments(inputs), trace);
    std::erase_if(results, [](const Buffer& result) { return IsToken(result.type); });
    return results;
  }

  ProgramSummary Prepare(size_t /*signature*/, std::span<const Buffer> inputs) override {
    return executable_.For(Arguments(inputs))->Summarize();
  }

 private:
  // These are second references to the caller's buffers, so a program never overwrites one that it asks to be donated.
  std::vector<Buffer> Arguments(std::span<const Buffer> inputs) const {
    std::vector<Buffer> arguments;
    arguments.reserve(parameter_types_.size());
    auto input = inputs.begin();
    for (const Type& type : parameter_types_) {
      if (type.kind() == Type::Kind::kTuple) {
        throw Unimplemented("a tensor cannot stand for a {}", type).WithAdvice("Export the model with flat arguments.");
      }
      Buffer& argument = arguments.emplace_back(IsToken(type) ? token_ : *input++);
      if (type.quantization() != nullptr) argument.type = type.WithDims(argument.type.dims());
    }
    return arguments;
  }

  Module module_;
  std::vector<Type> parameter_types_;
  Buffer token_;
  PolymorphicExecutable executable_;
};

}  // namespace

std::unique_ptr<Session::Model> LoadStablehlo(Module module, Device& device, const SessionOptions& options) {
  return std::make_unique<StablehloModel>(std::move(module), device, options);
}

}  // namespace berth
